#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class ClientDelivery : public MqttFixture {
 protected:
  void Start(ClientPromise promise = {}) {
    promise.conduct = Conduct::kDejanet;
    JudgeClient(promise);
    Connect(0, "client");
  }
  void Reconnect(const Handshake& handshake) {
    Close(0);
    now_ += 1s;
    monitor_.AttemptStarted(At());
    Connect(0, "client", handshake);
  }
};

TEST_F(ClientDelivery, SendsWhatItAcceptedOrSaysThatItFailed) {
  Start();
  monitor_.PublishAccepted(At(), {"t", "a", 1});
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  monitor_.PublishFailed(At(), {"t", "a", 1});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(ClientDelivery, HandsOnTheMessagesOwnProperties) {
  Start();
  mqtt::NumberProperties text;
  text.Add(PropertyId::kPayloadFormatIndicator, 1);
  const auto hand_on = [&](std::string_view payload, std::optional<std::string_view> properties) {
    Read(0, mqtt::Publish{.topic = "t", .payload = payload, .properties = text.properties()});
    monitor_.MessageDelivered(At(), {.topic = "t", .payload = payload, .properties = properties});
    return Found();
  };
  EXPECT_EQ(hand_on("whole", text.properties().bytes()), "");
  EXPECT_EQ(hand_on("unreported", std::nullopt), "");
  EXPECT_EQ(hand_on("stripped", ""), "properties-altered");
}

TEST_F(ClientDelivery, ACrashLosesTheBacklog) {
  Start();
  monitor_.PublishAccepted(At(), {"t", "a", 1});
  monitor_.Crashed(At());
  Connect(0, "client", {.resumes = true});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(ClientDelivery, CompletesOnlyWhatWasAcknowledged) {
  Start();
  for (const char* payload : {"a", "b"}) monitor_.PublishAccepted(At(), {"t", payload, 1});
  Write(0, Message(1, 1, "a"));
  Write(0, Message(1, 2, "b"));
  Read(0, Puback{1});
  monitor_.PublishCompleted(At(), {"t", "a", 1});
  EXPECT_EQ(Found(), "");
  monitor_.PublishCompleted(At(), {"t", "b", 1});
  EXPECT_EQ(Found(), "completed-unacknowledged");
}

TEST_F(ClientDelivery, AFailedIdenticalMessageLeavesTheOtherItsAcknowledgement) {
  Start();
  for (int i = 0; i < 2; ++i) monitor_.PublishAccepted(At(), {"t", "a", 1});
  Write(0, Message(1, 1, "a"));
  Read(0, Puback{1});
  monitor_.PublishFailed(At(), {"t", "a", 1});
  monitor_.PublishCompleted(At(), {"t", "a", 1});
  EXPECT_EQ(Found(), "");
  monitor_.PublishCompleted(At(), {"t", "a", 1});
  EXPECT_EQ(Found(), "completed-unacknowledged");
}

TEST_F(ClientDelivery, ResendsOnResumeAndReleasesAfterPubrec) {
  Start();
  monitor_.PublishAccepted(At(), {"t", "a", 2});
  Write(0, Message(2, 1, "a"));
  Reconnect({.resumes = true});
  EXPECT_EQ(FoundOnSettling(), "resend-missing");
  Write(0, Dup(Message(2, 1, "a")));
  EXPECT_EQ(FoundOnSettling(), "");
  Read(0, Pubrec{1});
  EXPECT_EQ(FoundOnSettling(), "resend-missing");
  Write(0, Pubrel{1});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(ClientDelivery, PublishesAfreshOnlyIntoANewSession) {
  Start();
  monitor_.PublishAccepted(At(), {"t", "a", 2});
  Write(0, Message(2, 1, "a"));
  Reconnect({});
  Write(0, Message(2, 2, "a"));
  EXPECT_EQ(Found(), "");
  Reconnect({.resumes = true});
  Write(0, Message(2, 3, "a"));
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(ClientDelivery, DeliversQos2ExactlyOnce) {
  Start();
  Read(0, Message(2, 7, "a"));
  Write(0, Pubrec{7});
  Reconnect({.resumes = true});
  Receive(2, "a");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
  monitor_.MessageDelivered(At(), {"t", "a", 2});
  EXPECT_EQ(FoundOnSettling(), "");
  monitor_.MessageDelivered(At(), {"t", "a", 2});
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(ClientDelivery, AnswersAsTheQosAsks) {
  Start();
  Read(0, Message(2, 1, "a"));
  Write(0, Puback{1});
  EXPECT_EQ(FoundOnSettling(), "acknowledgement-mismatch acknowledgement-missing");
}

TEST_F(ClientDelivery, MayLeaveAnsweringToItsApplication) {
  Start({.acknowledges_by_hand = true});
  Read(0, Message(1, 1, "a"));
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(ClientDelivery, WithoutApplicationEventsOnlyBytesAreJudged) {
  Start({.reports_application_events = false});
  Write(0, Message(1, 1, "a"));
  Receive(1, "b");
  EXPECT_EQ(FoundOnSettling(), "");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
