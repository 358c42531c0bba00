#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using enum PropertyId;

Properties LastProperties(const Rig& rig) {
  return std::get<Publish>(Decode(rig.last_publish, Version::k5, Sender::kServer).packet)
      .properties;
}

std::vector<uint32_t> LastIdentifiers(const Rig& rig) {
  std::vector<uint32_t> identifiers;
  for (const Property& property : LastProperties(rig)) {
    if (property.id == kSubscriptionIdentifier) identifiers.push_back(property.number);
  }
  return identifiers;
}

TEST(SharedSubscriptions, TakeTurnsSkipTheOfflineAndGetNoRetainedMessages) {
  Rig rig;
  rig.Join(0, {});
  rig.Say(0, Publish{.topic = "t", .payload = "old", .retain = true});
  for (const int peer : {1, 2, 3}) {
    rig.Resume(peer, std::to_string(peer));
    rig.Subscribe(peer, "$share/g/t", {kQos1});
  }
  rig.Subscribe(1, "$share/other/+", {});
  rig.Lose(2);
  for (const char* payload : {"a", "b", "c"}) rig.Publish(0, payload, kQos1);
  EXPECT_THAT(rig.Heard(1), SizeIs(5));
  EXPECT_THAT(rig.Heard(3), ElementsAre(EndsWith(" b")));
}

TEST(SharedSubscriptions, PassOverAMemberWhoseQueueIsFull) {
  Rig rig({.max_inflight_messages = 1, .max_queued_messages = 2});
  for (const int peer : {0, 1, 2}) rig.Join(peer, {});
  for (const int member : {1, 2}) {
    rig.Subscribe(member, "$share/g/t", {kQos1});
    for (const char* payload : {"a", "b", "c"}) rig.Publish(0, payload, kQos1);
  }
  EXPECT_THAT(rig.dropped, IsEmpty());
  rig.Publish(0, "no room anywhere", kQos1);
  EXPECT_THAT(rig.dropped, SizeIs(1));
}

TEST(SharedSubscriptions, AreLimitedForEachSession) {
  Rig rig;
  rig.Join(0, {});
  const auto subscribe = [&](int group) {
    return rig.Subscribe(0, "$share/" + std::to_string(group) + "/#", {});
  };
  const std::string granted = subscribe(0);
  for (int group = 1; group < 1000; ++group) subscribe(group);
  EXPECT_NE(subscribe(1000), granted);
  EXPECT_EQ(subscribe(999), granted);
  EXPECT_EQ(rig.Subscribe(0, "plain", {}), granted);
  EXPECT_EQ(rig.machine.stats().subscriptions, 1001);
}

TEST(Subscriptions, AreLimitedInTheirLevelsTogether) {
  Rig rig;
  rig.Join(0, {});
  const std::string stem(199, '/');
  for (int i = 0; i < 5001; ++i) rig.Subscribe(0, stem + std::to_string(i), {});
  // Each is charged 256 bytes a level, against 128 MiB.
  EXPECT_EQ(rig.machine.stats().subscriptions, 2601);
}

TEST(SystemTopics, CannotBeForged) {
  Rig rig;
  rig.Join(0, {});
  rig.Subscribe(0, "$SYS/#", {});
  rig.Say(0, Publish{.topic = "$SYS/broker/version", .payload = "forged", .retain = true});
  EXPECT_THAT(rig.Heard(0), IsEmpty());
  EXPECT_EQ(rig.machine.stats().retained, 0);
}

TEST(SharedSubscriptions, HandOverWhatAnEndedSessionHeldExceptQos2InFlight) {
  Rig rig({.max_inflight_messages = 2});
  for (const int peer : {0, 1, 2}) rig.Join(peer, {});
  rig.Subscribe(1, "$share/g/t", {kQos2});
  rig.Publish(0, "a", kQos1);
  rig.Publish(0, "b", kQos2);
  rig.Say(0, Pubrel{1});
  rig.Publish(0, "c", kQos2);
  rig.Subscribe(2, "$share/g/t", {kQos2});
  rig.Lose(1);
  EXPECT_THAT(rig.Heard(2), ElementsAre(EndsWith(" a"), EndsWith(" c")));
  EXPECT_THAT(rig.dropped, ElementsAre(testing::Pair("b", DropCause::kSessionEnded)));
}

TEST(SubscriptionIdentifiers, ComeFromEveryMatchingFilterAndWithRetainedMessages) {
  Rig rig;
  rig.Join(0, {});
  rig.Say(0, Publish{.topic = "t", .payload = "old", .retain = true});
  rig.Subscribe(0, "t", {}, With(kSubscriptionIdentifier, 7));
  EXPECT_THAT(LastIdentifiers(rig), ElementsAre(7));
  rig.Subscribe(0, "+", {});
  rig.Subscribe(0, "#", {}, With(kSubscriptionIdentifier, 300));
  rig.Publish(0, "new", kQos0);
  EXPECT_THAT(LastIdentifiers(rig), testing::UnorderedElementsAre(7, 300));
}

TEST(Properties, OfARequestArriveUnchangedButItsAliasDoesNot) {
  Rig rig;
  rig.Join(0, {});
  rig.Subscribe(0, "t", {});
  Buffer storage(Heap());
  PropertyWriter writer(storage);
  writer.Add(kResponseTopic, "r").Add(kCorrelationData, "\xFF").AddUser("b", "1").AddUser("a", "2");
  const std::string forwarded(writer.properties().bytes());
  rig.Say(0, Publish{.topic = "t", .properties = writer.Add(kTopicAlias, 3).properties()});
  EXPECT_EQ(LastProperties(rig).bytes(), forwarded);
}

TEST(TopicAliases, LastForOneConnection) {
  Rig rig;
  const NumberProperties alias = With(kTopicAlias, 10);
  rig.Resume(0, "a");
  rig.Subscribe(0, "t", {});
  rig.Say(0, Publish{.topic = "t", .payload = "a", .properties = alias.properties()});
  rig.Say(0, Publish{.payload = "b", .properties = alias.properties()});
  EXPECT_THAT(rig.Heard(0), ElementsAre(EndsWith("\"t\" a"), EndsWith("\"t\" b")));
  rig.Resume(0, "a");
  rig.Say(0, Publish{.properties = alias.properties()});
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("0x82"), "closed"));
}

TEST(ServerKeepalive, OverridesMqtt5AndRefuses311) {
  Rig rig({.max_keepalive = 10});
  rig.Join(0, {.keepalive = 0});
  rig.Join(1, {.version = Version::k311, .keepalive = 11});
  EXPECT_THAT(rig.Heard(1), ElementsAre("closed"));
  rig.Wait(seconds(14));
  EXPECT_THAT(rig.Heard(0), IsEmpty());
  rig.Wait(seconds(1));
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("0x8d"), "closed"));
}

TEST(Capacity, BoundsConnectionsSessionsAndSubscriptions) {
  Rig rig({.max_sessions = 1, .max_subscriptions = 1, .listeners = {{.max_connections = 2}}});
  rig.Resume(0, "a");
  EXPECT_THAT(rig.Resume(1, "b"), HasSubstr("0x97"));
  EXPECT_EQ(rig.Subscribe(0, "t", {}), rig.Subscribe(0, "t", {}));
  EXPECT_THAT(rig.Subscribe(0, "u", {}), HasSubstr("0x97"));
  rig.Accept(1);
  rig.Accept(2);
  EXPECT_THAT(rig.Heard(1), IsEmpty());
  EXPECT_THAT(rig.Heard(2), ElementsAre("closed"));
}

TEST(Capacity, ARetainedMessageWithNoRoomIsNotAcknowledgedUntilAnotherExpires) {
  Rig rig({.max_retained_messages = 1});
  const NumberProperties expiry = With(kMessageExpiryInterval, 5);
  const Publish second{.topic = "u", .payload = "b", .qos = kQos1, .retain = true, .packet_id = 1};
  rig.Join(0, {});
  rig.Join(1, {.version = Version::k311});
  rig.Say(0,
          Publish{.topic = "t", .payload = "a", .retain = true, .properties = expiry.properties()});
  for (const int peer : {0, 1}) rig.Say(peer, second);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("0x97")));
  EXPECT_THAT(rig.Heard(1), ElementsAre("closed"));
  rig.Wait(seconds(5));
  EXPECT_EQ(rig.machine.stats().retained, 0);
  rig.Say(0, second);
  EXPECT_EQ(rig.machine.stats().retained, 1);
}

TEST(ZoneTokens, AreNotTakenFromAPausedConnectionBySmallMqtt5Messages) {
  Rig rig({.zones = {{.bytes = {.rate = {100}}}}});
  rig.Join(0, {.version = Version::k311});
  rig.Join(1, {});
  for (int i = 0; i < 2; ++i) rig.Publish(0, std::string(100, 'x'), kQos1);
  for (int i = 0; i < 11; ++i) {
    rig.Wait(std::chrono::milliseconds(100));
    rig.Publish(1, "0123456789", kQos1);
  }
  EXPECT_THAT(rig.Heard(0), SizeIs(2));
}

// Each user's password is their name. Anyone may use any topic but one.
struct Users final : AccessControl {
  Users(std::string names, std::string forbidden)
      : names(std::move(names)), forbidden(std::move(forbidden)) {}

  Authentication Authenticate(std::string_view name,
                              std::optional<std::string_view> password) const override {
    return HasUser(name) && password == name ? Authentication::kVerified : Authentication::kRefused;
  }
  bool HasUser(std::string_view name) const override { return names.find(name) < names.size(); }
  bool MayPublish(const Principal& who, std::string_view topic) const override {
    return who.username == "r" || topic != forbidden;
  }
  bool MaySubscribe(const Principal& who, std::string_view filter) const override {
    return MayPublish(who, filter);
  }
  bool MayReceive(const Principal& who, std::string_view topic) const override {
    return MayPublish(who, topic);
  }

  std::string names;  // A letter each. The user r is exempt.
  std::string forbidden;
};

BrokerSettings Guarded(std::string names, std::string forbidden = "") {
  return {.allow_anonymous = false,
          .access = std::make_shared<Users>(std::move(names), std::move(forbidden))};
}

Connect As(std::string_view user, std::string_view client_id, std::optional<Will> will = {}) {
  static const NumberProperties kLasting = With(kSessionExpiryInterval, 3600);
  return {.clean_start = false,
          .client_id = client_id,
          .will = will,
          .username = user,
          .password = user,
          .properties = kLasting.properties()};
}

TEST(Access, RefusesTheAnonymousTheWrongAndAForbiddenWill) {
  Rig rig(Guarded("a", "t"));
  EXPECT_THAT(rig.Join(0, {}), HasSubstr("0x87"));
  EXPECT_THAT(rig.Join(0, {.version = Version::k311, .username = "a"}), HasSubstr("0x87"));
  EXPECT_THAT(rig.Join(0, As("a", "x", Will{.topic = "t"})), HasSubstr("0x87"));
  EXPECT_THAT(Rig({.allow_anonymous = false}).Join(0, As("a", "x")), HasSubstr("0x87"));
  EXPECT_EQ(rig.machine.stats().sessions, 0);
}

TEST(Access, CoversPublishingSubscribingAndRetainedDelivery) {
  Rig rig(Guarded("ar", "t"));
  rig.Join(0, As("r", "root"));
  rig.Join(1, As("a", "x"));
  rig.Say(0, Publish{.topic = "t", .payload = "secret", .retain = true});
  EXPECT_THAT(rig.Subscribe(1, "$share/g/t", {}), HasSubstr("0x87"));
  rig.Subscribe(1, "#", {});
  rig.Publish(0, "secret", kQos0);
  rig.Subscribe(0, "t", {.retain_handling = RetainHandling::kDoNotSend});
  rig.Publish(1, "forged", kQos2);
  EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("0x87")));
  EXPECT_THAT(rig.Heard(0), IsEmpty());
}

TEST(Access, AnUpdateReachesQueuesWillsAndConnections) {
  Rig rig(Guarded("abr"));
  rig.Join(0, As("r", "root"));
  rig.Join(1, As("a", "x"));
  rig.Join(2, As("b", "y", Will{.topic = "t"}));
  rig.Subscribe(1, "t", {kQos1});
  rig.Lose(1);
  rig.Publish(0, "secret", kQos1);
  rig.Subscribe(0, "t", {});
  rig.Heard(0);
  rig.Update(Guarded("ar", "t"));
  EXPECT_THAT(rig.Heard(2), ElementsAre(HasSubstr("0x87"), "closed"));
  rig.Join(1, As("a", "x"));
  EXPECT_THAT(rig.Heard(0), IsEmpty());
  EXPECT_THAT(rig.Heard(1), IsEmpty());
  EXPECT_THAT(rig.dropped, ElementsAre(testing::Pair("secret", DropCause::kNotAuthorized)));
}

TEST(Access, ARetainedMessageIsWithheldWhileItsPublisherHasNoAccess) {
  BrokerSettings settings = Guarded("ar");
  settings.persistence = true;
  Rig rig(settings);
  rig.Join(0, As("a", "x"));
  rig.Say(0, Publish{.topic = "t", .payload = "stale", .retain = true});
  rig.Commit();
  const auto retained_after_reboot = [&](std::string forbidden, bool check) {
    settings.access = Guarded("ar", std::move(forbidden)).access;
    settings.check_retain_source = check;
    EXPECT_EQ(rig.Reboot(settings), Error::kNone);
    rig.Join(1, As("r", "root"));
    rig.Subscribe(1, "t", {});
    rig.Commit();
    rig.Compact();
    return std::ranges::count(rig.Heard(1), "PUBLISH qos=0 retain \"t\" stale");
  };
  EXPECT_EQ(retained_after_reboot("t", true), 0);
  EXPECT_EQ(retained_after_reboot("t", true), 0) << "from a snapshot";
  EXPECT_EQ(retained_after_reboot("t", false), 1);
  EXPECT_EQ(retained_after_reboot("", true), 1);
}

TEST(Access, ASessionNeverPassesToAnotherUser) {
  Rig rig(Guarded("ab"));
  rig.Join(0, As("a", "x"));
  rig.Subscribe(0, "t", {});
  EXPECT_THAT(rig.Join(1, As("b", "x")), HasSubstr("0x87"));
  EXPECT_THAT(rig.Heard(0), IsEmpty());
  rig.Update(Guarded("b"));
  rig.Join(1, As("b", "x"));
  EXPECT_TRUE(rig.clients[1].open);
  EXPECT_EQ(rig.machine.stats().subscriptions, 0);
}

}  // namespace
}  // namespace dejanet::mqtt
