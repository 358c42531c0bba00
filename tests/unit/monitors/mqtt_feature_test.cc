// The less common parts of MQTT: $ topics, overlapping and shared subscriptions, assigned ids,
// AUTH.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Features : public Conformance {
 protected:
  Features() { Start(); }

  // Valid for the whole test.
  mqtt::Properties Text(PropertyId id, std::string_view text) {
    return mqtt::PropertyWriter(*texts_.emplace_back(std::make_unique<Buffer>(Heap())))
        .Add(id, text)
        .properties();
  }
  mqtt::Properties Method(std::string_view name) {
    return Text(PropertyId::kAuthenticationMethod, name);
  }
  void Greet(uint32_t socket, const mqtt::Connect& connect, const mqtt::Packet& answer) {
    monitor_.Opened(At(), socket);
    Read(socket, connect);
    Write(socket, answer);
  }

 private:
  std::vector<std::unique_ptr<Buffer>> texts_;
};

TEST_F(Features, ADollarTopicNeedsADollarFilter) {
  Subscribe(kSubscriber, "#", 1);
  Subscribe(kSubscriber, "$SYS/#", 1);
  Forward(0, "the broker's own", "$SYS/load");
  EXPECT_EQ(Found(), "");
  Receive(1, "a", "$private/key");
  Forward(1, "a", "$private/key");
  EXPECT_EQ(Found(), "dollar-topic-matched");
}

TEST_F(Features, OverlappingSubscriptionsGetAllTheirIdentifiers) {
  using Copies = std::vector<std::vector<uint32_t>>;
  for (const auto& [copies, finding] :
       {std::pair{Copies{{1, 2}}, ""}, std::pair{Copies{{2}, {1}}, ""},
        std::pair{Copies{{1}}, "subscription-id-wrong"},
        std::pair{Copies{{1}, {1}}, "subscription-id-wrong"},
        std::pair{Copies{{1, 2, 3}}, "subscription-id-wrong"}}) {
    Start();
    Grant(kSubscriber, {"a/#", {kQos1}}, One(PropertyId::kSubscriptionIdentifier, 1));
    Grant(kSubscriber, {"a/+", {kQos1}}, One(PropertyId::kSubscriptionIdentifier, 2));
    Receive(1, "m", "a/b");
    for (const std::vector<uint32_t>& identifiers : copies) {
      NumberProperties properties;
      for (const uint32_t id : identifiers) properties.Add(PropertyId::kSubscriptionIdentifier, id);
      Send(With(Message(1, 1, "m", "a/b"), properties));
    }
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Features, EachMemberOfAGroupHasItsOwnQos) {
  for (const auto& [qos, finding] : {std::pair{1, ""}, std::pair{2, "qos-wrong"}}) {
    Start();
    Connect(kOther, "other");
    Subscribe(kOther, "$share/g/s", 2);
    Subscribe(kSubscriber, "$share/g/s", 1);
    Receive(2, "a", "s");
    Forward(qos, "a", "s");
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Features, AnAssignedIdIsToldAndUnused) {
  uint32_t socket = kOther;
  for (const auto& [id, finding] :
       {std::pair{"new", ""}, std::pair{"new", "assigned-id-wrong"},
        std::pair{"publisher", "assigned-id-wrong"}, std::pair{"", "assigned-id-wrong"}}) {
    Greet(socket++, {}, Connack{.properties = Text(PropertyId::kAssignedClientIdentifier, id)});
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Features, Mqtt311AssignsAnIdOnlyToACleanSession) {
  version_ = mqtt::Version::k311;
  Greet(2, {.version = version_, .clean_start = true}, Connack{});
  EXPECT_EQ(Found(), "");
  Greet(3, {.version = version_, .clean_start = false}, Connack{});
  EXPECT_EQ(Found(), "assigned-id-wrong");
}

TEST_F(Features, ABrokerKeepsToTheAuthenticationMethodOfConnect) {
  struct Case {
    mqtt::Properties asked;
    mqtt::Packet answer;
    const char* finding;
  };
  const mqtt::Properties method = Method("m");
  const auto auth = [](mqtt::Properties properties) {
    return mqtt::Auth{Reason::kContinueAuthentication, properties};
  };
  for (const Case& each :
       {Case{method, auth(method), ""}, Case{method, Connack{.properties = method}, ""},
        Case{method, Connack{.reason = Reason::kBadAuthenticationMethod}, ""},
        Case{method, Connack{}, "auth-wrong"}, Case{method, auth(Method("other")), "auth-wrong"},
        Case{{}, auth(method), "auth-wrong"},
        Case{{}, Connack{.properties = method}, "auth-wrong"}}) {
    Start();
    Greet(kOther, {.client_id = "other", .properties = each.asked}, each.answer);
    EXPECT_EQ(Found(), each.finding);
  }
}

TEST_F(Features, AClientSendsOnlyAuthUntilItIsLetIn) {
  monitor_ = {};
  JudgeClient({.reports_application_events = false});
  monitor_.Opened(At(), 0);
  Write(0, mqtt::Connect{.client_id = "client", .properties = Method("m")});
  Write(0, mqtt::Auth{Reason::kContinueAuthentication, Method("m")});
  EXPECT_EQ(Found(), "");
  Write(0, Message(0, 0, "early"));
  EXPECT_EQ(Found(), "auth-wrong");
}

TEST_F(Features, NoMatchingSubscribersIsBeliedByACopyBeforeOrAfterIt) {
  const Puback nobody{1, Reason::kNoMatchingSubscribers};
  Read(kPublisher, Message(1, 1, "unwanted", "elsewhere"));
  Write(kPublisher, nobody);
  EXPECT_EQ(FoundOnSettling(), "");

  Read(kPublisher, Message(1, 1, "sent first"));
  Forward(1, "sent first");
  Write(kPublisher, nobody);
  EXPECT_EQ(Found(), "false-no-subscribers");

  Read(kPublisher, Message(1, 1, "sent later"));
  Write(kPublisher, nobody);
  EXPECT_EQ(Found(), "") << "the subscription may have been ending";
  Forward(1, "sent later");
  EXPECT_EQ(Found(), "false-no-subscribers");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
