#include <string>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class Quota : public MqttFixture {
 protected:
  void Start(const WindowPromise& window, const Handshake& subscriber = {},
             Conduct conduct = Conduct::kDejanet) {
    JudgeBroker({.conduct = conduct, .window = window});
    ConnectPair(subscriber);
    for (const char* payload : {"a", "b", "c"}) Receive(qos_, payload);
  }
  void Send(uint16_t id) {
    Write(kSubscriber, Message(qos_, id, std::string(1, static_cast<char>('a' + id - 1))));
  }

  uint8_t qos_ = 1;
};

TEST_F(Quota, AnySenderKeepsToReceiveMaximum) {
  Start({}, {.peer_window = 1}, Conduct::kStandard);
  Send(1);
  Read(kSubscriber, Puback{1});
  Send(2);
  EXPECT_EQ(Found(), "");
  Send(3);
  EXPECT_EQ(Found(), "window-overrun");
  EXPECT_EQ(detail_,
            "broker sent PUBLISH 3 to client \"subscriber\", which makes 2 in flight against a "
            "Receive Maximum of 1");
}

TEST_F(Quota, TheStandardRefundsAnUnknownId) {
  Start({}, {.peer_window = 1}, Conduct::kStandard);
  Send(1);
  Read(kSubscriber, Puback{50});
  Send(2);
}

TEST_F(Quota, DejanetRefundsNeitherAnUnknownIdNorPubrec) {
  qos_ = 2;
  Start({.max_inflight_messages = 1});
  Send(1);
  Read(kSubscriber, Puback{50});
  Read(kSubscriber, Pubrec{1});
  Write(kSubscriber, Pubrel{1});
  Send(2);
  EXPECT_EQ(Found(), "window-overrun");
}

TEST_F(Quota, AFailedPubrecFreesItsSlot) {
  qos_ = 2;
  Start({.max_inflight_messages = 1});
  Send(1);
  Read(kSubscriber, Pubrec{1, Reason::kQuotaExceeded});
  Send(2);
}

TEST_F(Quota, AnAcknowledgementMayPrecedeAQueuedPublish) {
  Start({.max_inflight_messages = 1});
  Read(kSubscriber, Puback{1});
  Send(1);
  Send(2);
}

TEST_F(Quota, BytesAreTestedBeforeAdding) {
  Start({.max_inflight_bytes = 2});
  Send(1);
  Send(2);
  EXPECT_EQ(Found(), "");
  Send(3);
  EXPECT_EQ(Found(), "window-overrun");
}

TEST_F(Quota, ResumeRecountsAgainstTheNewWindow) {
  qos_ = 2;
  Start({});
  for (const uint16_t id : {1, 2, 3}) Send(id);
  Read(kSubscriber, Pubrec{1});
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true, .peer_window = 2});
  Write(kSubscriber, Pubrel{1});
  Write(kSubscriber, Dup(Message(2, 2, "b")));
  EXPECT_EQ(FoundOnSettling(), "");
  Write(kSubscriber, Dup(Message(2, 3, "c")));
  EXPECT_EQ(Found(), "window-overrun");
}

TEST_F(Quota, ASmallerWindowSparesWhatWasAlreadyQueued) {
  Start({.max_inflight_messages = 2});
  JudgeBroker({.conduct = Conduct::kDejanet, .window = {.max_inflight_messages = 1}});
  Send(1);
  Send(2);
  EXPECT_EQ(Found(), "");
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true});
  for (const auto& publish : {Message(1, 1, "a"), Message(1, 2, "b")}) {
    Write(kSubscriber, Dup(publish));
  }
  EXPECT_EQ(Found(), "window-overrun");
}

TEST_F(Quota, RoomAndABacklogIsALeak) {
  Start({.max_inflight_messages = 2});
  Send(1);
  EXPECT_EQ(FoundOnSettling(), "slot-leak");
  Send(2);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Quota, AnotherSenderMayKeepASmallerWindow) {
  Start({}, {.peer_window = 2}, Conduct::kStandard);
  Send(1);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Quota, ALeakShowsBeforeTheRunSettles) {
  Start({.max_inflight_messages = 2});
  Send(1);
  now_ += 2s;
  Read(kSubscriber, Puback{1});
  EXPECT_EQ(Found(), "slot-leak");
}

TEST_F(Quota, AFullSocketOrAStallIsNoLeak) {
  Start({.max_inflight_messages = 2});
  Send(1);
  monitor_.WriteBlocked(At(), kSubscriber);
  now_ += 2s;
  Read(kSubscriber, Puback{1});
  Send(2);
  monitor_.Stalled(At());
  now_ += 2s;
  Read(kSubscriber, Puback{2});
}

TEST_F(Quota, TheAdvertisedWindowIsTheConfiguredOne) {
  JudgeBroker({.conduct = Conduct::kDejanet, .window = {.max_inflight_messages = 20}});
  Connect(0, "first");
  EXPECT_EQ(Found(), "");
  window_ = 1;
  Connect(1, "second");
  EXPECT_EQ(Found(), "window-misadvertised");
}

TEST_F(Quota, AReceiverEnforcesItsWindow) {
  JudgeClient({.conduct = Conduct::kDejanet, .window = {.max_inflight_messages = 1}});
  Connect(0, "client");
  Read(0, Message(2, 1, "a"));
  Write(0, Pubrec{1});
  Read(0, Pubrel{1});
  Read(0, Message(2, 2, "b"));
  Write(0, Pubrec{2});
  EXPECT_EQ(Found(), "");
  Read(0, Message(2, 3, "c"));
  Write(0, Pubrec{3});
  EXPECT_EQ(Found(), "inbound-window-overrun");
}

TEST_F(Quota, OnlyAnOverrunEarnsDisconnect0x93) {
  JudgeBroker({.window = {.max_inflight_messages = 1}});
  Connect(0, "guilty");
  Read(0, Message(2, 1, "a"));
  Read(0, Message(2, 2, "b"));
  Write(0, mqtt::Disconnect{Reason::kReceiveMaximumExceeded});
  EXPECT_EQ(Found(), "");
  Connect(1, "innocent");
  Read(1, Message(2, 1, "c"));
  Write(1, mqtt::Disconnect{Reason::kReceiveMaximumExceeded});
  EXPECT_EQ(Found(), "window-false-refusal");
}

TEST_F(Quota, OnlyAFullQueueDrops) {
  Start({.max_queued_messages = 3});
  monitor_.MessageDropped(At(), "subscriber", {"t", "c"}, /*queue_full=*/true);
  EXPECT_EQ(Found(), "");
  monitor_.MessageDropped(At(), "subscriber", {"t", "b"}, /*queue_full=*/true);
  EXPECT_EQ(Found(), "needless-drop");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
