#include <string>
#include <utility>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class BrokerDelivery : public MqttFixture {
 protected:
  void Start(const BrokerPromise& promise = {}, const Handshake& subscriber = {}) {
    JudgeBroker(promise);
    ConnectPair(subscriber);
  }
};

TEST_F(BrokerDelivery, OwesAMessageOnlyOnceItHasAcknowledgedIt) {
  Start();
  Read(kPublisher, Message(1, 1, "unanswered"));
  Close(kPublisher);
  Connect(kPublisher, "publisher", {.resumes = true});
  Read(kPublisher, Message(1, 2, "refused"));
  Write(kPublisher, Puback{2, Reason::kQuotaExceeded});
  EXPECT_EQ(FoundOnSettling(), "");
  Receive(1, "a");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  Forward(1, "a");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, PassesARepeatedQos2PublishOnOnce) {
  Start();
  Read(kPublisher, Message(2, 1, "a"));
  Forward(2, "a");
  Close(kPublisher);
  Connect(kPublisher, "publisher", {.resumes = true});
  Read(kPublisher, Dup(Message(2, 1, "a")));
  EXPECT_EQ(Found(), "");
  Forward(2, "a");
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(BrokerDelivery, ALostSessionExcusesTheDuplicate) {
  Start();
  Read(kPublisher, Message(2, 1, "a"));
  Forward(2, "a");
  Close(kPublisher);
  Connect(kPublisher, "publisher", {.clean_start = true});
  Read(kPublisher, Message(2, 1, "a"));
  Forward(2, "a");
}

TEST_F(BrokerDelivery, MustTakeAnUnreleasedIdForARepeatEvenFromARebootedClient) {
  Start();
  Read(kPublisher, Message(2, 7, "before the crash"));
  Write(kPublisher, Pubrec{7});
  Close(kPublisher);
  Connect(kPublisher, "publisher", {.resumes = true});
  Receive(1, "same id, other QoS");
  Forward(1, "same id, other QoS");
  Receive(2, "swallowed");
  EXPECT_EQ(FoundOnSettling(), "");
  Receive(2, "owed");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  EXPECT_EQ(detail_,
            "broker accepted but never sent message \"owed\" on \"t\" to client \"subscriber\", "
            "although nothing is in flight");
}

TEST_F(BrokerDelivery, MayResendUntilItHasWrittenPubrel) {
  Start();
  Receive(2, "a");
  Write(kSubscriber, Message(2, 1, "a"));
  Read(kSubscriber, Pubrec{1});
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true});
  Write(kSubscriber, Dup(Message(2, 1, "a")));
  Read(kSubscriber, Pubrec{1});
  Write(kSubscriber, Pubrel{1});
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true});
  EXPECT_EQ(FoundOnSettling(), "resend-missing");
  Write(kSubscriber, Dup(Message(2, 1, "a")));
  EXPECT_EQ(Found(), "publish-after-pubrel duplicate-or-invented");
}

TEST_F(BrokerDelivery, RoutesByFilter) {
  Start();
  Subscribe(kSubscriber, "a/+/c", 1);
  Subscribe(kSubscriber, "b/#", 1);
  for (const char* topic : {"a/b/c", "a//c", "b", "b/", "b/c/d"}) {
    Receive(1, "x", topic);
    EXPECT_EQ(FoundOnSettling(), "message-lost") << topic;
    Forward(1, "x", topic);
  }
  for (const char* topic : {"a/b", "a/b/c/d", "bb", "/b"}) {
    Receive(1, "x", topic);
    Forward(1, "x", topic);
    EXPECT_EQ(Found(), "duplicate-or-invented") << topic;
  }
}

TEST_F(BrokerDelivery, OverlappingFiltersEarnOneCopyOrOneEach) {
  Start();
  Subscribe(kSubscriber, "#", 1);
  Receive(1, "a");
  Forward(1, "a");
  EXPECT_EQ(FoundOnSettling(), "");
  Forward(1, "a");
  EXPECT_EQ(Found(), "");
  Forward(1, "a");
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(BrokerDelivery, ASubscriptionMayOvertakeAnUnroutedMessage) {
  Start({.conduct = Conduct::kDejanet});
  Read(kPublisher, Message(2, 1, "a", "late"));
  Subscribe(kSubscriber, "late", 2);
  Forward(2, "a", "late");
}

TEST_F(BrokerDelivery, ASubscriptionMayOvertakeManyMessagesOfAnyQos) {
  constexpr uint16_t kCount = 300;
  Start({.conduct = Conduct::kDejanet});
  Receive(0, "first", "late");
  for (uint16_t id = 1; id <= kCount; ++id) {
    Read(kPublisher, Message(1, id, std::to_string(id), "late"));
  }
  Subscribe(kSubscriber, "late", 2);
  Forward(0, "first", "late");
  for (uint16_t id = 1; id <= kCount; ++id) Forward(1, std::to_string(id), "late");
  EXPECT_EQ(Found(), "");
  Forward(1, "one too many", "late");
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(BrokerDelivery, KeepsTheOrderOfOnePublisherTopicAndQos) {
  Start();
  Receive(1, "a");
  Receive(2, "other QoS");
  Forward(2, "other QoS");
  Forward(1, "a");
  EXPECT_EQ(Found(), "");
  Receive(1, "b");
  Receive(1, "c");
  Forward(1, "c");
  Forward(1, "b");
  EXPECT_EQ(Found(), "message-reordered");
}

TEST_F(BrokerDelivery, CountsIdenticalMessages) {
  Start();
  Read(kPublisher, Message(1, 1, "same"));
  Write(kPublisher, Puback{1, Reason::kQuotaExceeded});
  Receive(1, "between");
  Receive(1, "same");
  Receive(1, "same");
  Forward(1, "between");
  Forward(1, "same");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  Forward(1, "same");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, ACrashLosesMessagesOnlyWithoutDurability) {
  for (const auto& [durability, finding] :
       {std::pair{Durability::kNone, ""}, std::pair{Durability::kOnCleanStop, ""},
        std::pair{Durability::kBeforeAcknowledging, "session-lost"}}) {
    monitor_ = {};
    Start({.durability = durability});
    Receive(1, "a");
    monitor_.Crashed(At());
    Connect(kSubscriber, "subscriber");
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(BrokerDelivery, ASessionLastsUntilItExpires) {
  for (const auto& [absence, finding] : {std::pair{50s, "session-lost"}, std::pair{60s, ""}}) {
    monitor_ = {};
    Start({}, {.session_expiry = 60});
    Close(kSubscriber);
    Receive(1, "a");
    now_ += absence;
    Connect(kSubscriber, "subscriber");
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(BrokerDelivery, ACleanStartCountsEvenIfItsConnackWasNeverWritten) {
  Start();
  Close(kSubscriber);
  Receive(1, "a");
  monitor_.Opened(At(), kSubscriber);
  Read(kSubscriber, mqtt::Connect{.client_id = "subscriber"});
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, AMessageIsOwedUntilItExpires) {
  Start();
  mqtt::NumberProperties properties;
  mqtt::Publish publish = Message(1, 1, "a");
  publish.properties = properties.Add(PropertyId::kMessageExpiryInterval, 60).properties();
  Read(kPublisher, publish);
  Write(kPublisher, Puback{1});
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  now_ += 60s;
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, MayDropFromThePromisedQueueLengthOn) {
  Start({.window = {.max_queued_messages = 2}});
  Receive(1, "a");
  Receive(1, "b");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  Receive(1, "c");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, DejanetReportsEachDrop) {
  Start({.conduct = Conduct::kDejanet, .window = {.max_queued_messages = 1}});
  Receive(1, "a");
  Receive(1, "b");
  Forward(1, "a");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  monitor_.MessageDropped(At(), "subscriber", {"t", "b"}, /*queue_full=*/false);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(BrokerDelivery, AMessageDroppedWithItsSessionMayStillDrain) {
  Start({.conduct = Conduct::kDejanet});
  Receive(1, "a");
  monitor_.MessageDropped(At(), "subscriber", {"t", "a"}, /*queue_full=*/false);
  Write(kSubscriber, Message(1, 1, "a"));
}

TEST_F(BrokerDelivery, WillsAndRetainedMessagesAreNotInvented) {
  Start();
  monitor_.Opened(At(), 2);
  Read(2, mqtt::Connect{.client_id = "mortal", .will = mqtt::Will{"t", "gone"}});
  Close(2);
  Forward(0, "gone");
  mqtt::Publish retained = Message(0, 0, "kept", "r");
  retained.retain = true;
  Read(kPublisher, retained);
  Subscribe(kSubscriber, "r", 0);
  Write(kSubscriber, retained);
}

TEST_F(BrokerDelivery, ADisplacedSocketMayStillFlush) {
  Start();
  Receive(2, "a");
  Connect(2, "subscriber", {.resumes = true});
  Write(kSubscriber, Message(2, 1, "a"));
  Write(2, Dup(Message(2, 1, "a")));
  EXPECT_EQ(FoundOnSettling(), "");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
