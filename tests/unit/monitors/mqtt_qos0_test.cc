// What a broker owes at QoS 0.

#include <string>
#include <utility>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Qos0 : public Conformance {
 protected:
  Qos0() { Start(); }

  void Retain(uint8_t qos, std::string_view payload) {
    mqtt::Publish publish = Message(qos, qos, payload, "r");
    publish.retain = true;
    Read(kPublisher, publish);
    if (qos == 1) Write(kPublisher, Puback{1});
    now_ += 10s;
  }
  void SendRetained(std::string_view payload) {
    Write(kSubscriber, mqtt::Publish{.topic = "r", .payload = payload, .retain = true});
  }
};

TEST_F(Qos0, ArrivesBetweenHealthyConnections) {
  Receive(0, "a");
  EXPECT_EQ(FoundOnSettling(), "qos0-lost");
  Forward(0, "a");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Qos0, MayBeLostWithTheSubscribersConnection) {
  Receive(0, "under way");
  Close(kSubscriber);
  Receive(0, "offline");
  Connect(kSubscriber, "subscriber", {.resumes = true});
  now_ += 10s;
  EXPECT_EQ(FoundOnSettling(), "");
  Receive(0, "after its return");
  EXPECT_EQ(FoundOnSettling(), "qos0-lost");
}

TEST_F(Qos0, IsHeldToItsFormEvenOnceItMayBeLost) {
  for (const auto& [retain, finding] :
       {std::pair{false, ""}, std::pair{true, "retain-flag-wrong"}}) {
    Start();
    Receive(0, "a");
    Close(kSubscriber);
    Connect(kSubscriber, "subscriber", {.resumes = true});
    mqtt::Publish copy = Message(0, 0, "a");
    copy.retain = retain;
    Write(kSubscriber, copy);
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Qos0, MayBeLostWithThePublishersConnectionIfThatEndsAtOnce) {
  for (const auto& [lasts, finding] : {std::pair{0s, ""}, std::pair{10s, "qos0-lost"}}) {
    Start();
    Receive(0, "a");
    now_ += lasts;
    Close(kPublisher);
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Qos0, MayBeShedForASubscriberThatIsBehind) {
  Receive(0, "behind a full socket");
  monitor_.WriteBlocked(At(), kSubscriber);
  monitor_.WriteResumed(At(), kSubscriber);
  EXPECT_EQ(FoundOnSettling(), "");
  Start();
  Receive(1, "a");
  Write(kSubscriber, Message(1, 1, "a"));
  Receive(0, "behind a full window");
  Read(kSubscriber, Puback{1});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Qos0, MayBeDiscardedOverAPromisedSize) {
  Start({.max_payload_size = 4});
  Receive(0, "12345");
  EXPECT_EQ(FoundOnSettling(), "");
  Receive(0, "1234");
  EXPECT_EQ(FoundOnSettling(), "qos0-lost");
}

TEST_F(Qos0, AWillIsOwedToThoseWhoWereThere) {
  for (const bool was_there : {true, false}) {
    Start();
    Admit(kOther, {.client_id = "mortal", .will = mqtt::Will{"t", "gone"}});
    now_ += 10s;
    if (!was_there) Resume();
    Close(kOther);
    EXPECT_EQ(FoundOnSettling(), was_there ? "qos0-lost" : "");
  }
}

TEST_F(Qos0, ARetainedMessageReplacesTheOneBefore) {
  Retain(1, "old");
  Retain(0, "new");
  Grant(kSubscriber, {"r", {}});
  SendRetained("old");
  EXPECT_EQ(FoundOnSettling(), "retained-unexpected qos0-lost");
  SendRetained("new");
  EXPECT_EQ(FoundOnSettling(), "");
  now_ += 10s;
  Retain(0, "");
  Write(kSubscriber, Message(0, 0, "", "r"));
  Grant(kSubscriber, {"r", {}});
  EXPECT_EQ(FoundOnSettling(), "");
  SendRetained("new");
  EXPECT_EQ(Found(), "retained-unexpected");
}

TEST_F(Qos0, ARetainedMessageNeedNotOutliveACrash) {
  Start({.durability = Durability::kBeforeAcknowledging});
  Retain(1, "old");
  Retain(0, "new");
  monitor_.Crashed(At());
  Connect(kSubscriber, "subscriber", {.resumes = true});
  now_ += 10s;
  Grant(kSubscriber, {"r", {}});
  SendRetained("old");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Qos0, OnlyAMessageThatCameAtQos1MayBeRepeated) {
  for (const uint8_t qos : {0, 1, 2}) {
    Start();
    Subscribe(kSubscriber, "low", 0);
    Receive(qos, "a", "low");
    Forward(0, "a", "low");
    Forward(0, "a", "low");
    EXPECT_EQ(Found(), qos == 1 ? "" : "duplicate-or-invented");
  }
}

TEST_F(Qos0, ARepeatIsNotTakenForASharedSubscriptionsCopy) {
  Subscribe(kSubscriber, "low", 0);
  Subscribe(kSubscriber, "$share/g/low", 1);
  Receive(1, "a", "low");
  Forward(0, "a", "low");
  Forward(0, "a", "low");
  Forward(1, "a", "low");
  EXPECT_EQ(Found(), "");
  Forward(1, "a", "low");
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
