#include <string>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class Limits : public MqttFixture {
 protected:
  Limits() { JudgeBroker({.conduct = Conduct::kDejanet}); }

  void Set(const LimitsPromise& limits) { monitor_.LimitsUpdated(At(), 0, limits); }
  std::string Serve() {
    Connect(5, "client", {.clean_start = true});
    Close(5);
    return Found();
  }
  std::string TurnAway() {
    monitor_.Opened(At(), 5);
    monitor_.Closed(At(), 5, ClosedBy::kParty);
    return Found();
  }
  std::string Answer(Reason reason, std::string_view payload = "x", uint32_t socket = 0) {
    Read(socket, Message(1, 1, payload));
    Write(socket, Puback{1, reason});
    return Found();
  }
};

TEST_F(Limits, ConnectionsKeepToTheRateAndBurst) {
  Set({.listener_max_conn = {1, 1s, 1, 1min}});
  EXPECT_EQ(Serve(), "");
  EXPECT_EQ(Serve(), "");
  EXPECT_EQ(TurnAway(), "");
  now_ += 1s;
  EXPECT_EQ(Serve(), "");
  EXPECT_EQ(Serve(), "limit-exceeded");
}

TEST_F(Limits, AnUpdateStartsAfreshUnlessItIsIdentical) {
  Set({.listener_max_conn = {1, 1s, 1, 1min}});
  EXPECT_EQ(Serve(), "");
  EXPECT_EQ(Serve(), "");
  Set({.listener_max_conn = {1, 1s, 1, 1min}});
  EXPECT_EQ(TurnAway(), "");
  Set({.listener_max_conn = {1, 1s, 20, 1min}});
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Serve(), "");
  EXPECT_EQ(TurnAway(), "limit-too-strict");
}

TEST_F(Limits, OnlyAFullListenerMayTurnAwayWhatTheRateCovers) {
  Set({.listener_max_conn = {10, 1s}, .max_connections = 2});
  Connect(0, "first");
  Connect(1, "second");
  EXPECT_EQ(TurnAway(), "");
  Close(1);
  EXPECT_EQ(TurnAway(), "limit-too-strict");
}

TEST_F(Limits, APeerThatHangsUpWasNotTurnedAway) {
  Set({.listener_max_conn = {10, 1s}});
  monitor_.Opened(At(), 5);
  Close(5);
}

TEST_F(Limits, ARetainedMessageMayBeRefusedForWantOfRoom) {
  Set({.connection_messages = {10, 1s}});
  Connect(0, "client");
  mqtt::Publish retained = Message(1, 1, "r");
  retained.retain = true;
  Read(0, retained);
  Write(0, Puback{1, Reason::kQuotaExceeded});
  EXPECT_EQ(Found(), "");
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "limit-too-strict");
}

TEST_F(Limits, APausedRepeatMayReachALaterSubscriber) {
  version_ = mqtt::Version::k311;
  Set({.connection_messages = {1, 1s}});
  Connect(kPublisher, "publisher");
  Connect(kSubscriber, "subscriber");
  Receive(1, "first");
  Read(kPublisher, Message(1, 1, "a"));
  Read(kPublisher, Dup(Message(1, 1, "a")));
  Subscribe(kSubscriber, "t", 1);
  for (int i = 0; i < 2; ++i) {
    now_ += 1s;
    Write(kPublisher, Puback{1});
    Forward(1, "a");
  }
  EXPECT_EQ(Found(), "");
  Forward(1, "first");
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(Limits, TokensComeBackContinuously) {
  Set({.connection_messages = {10, 1s}});
  Connect(0, "client");
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Answer(Reason::kSuccess), "");
  now_ += 100ms;
  const MqttMonitor with_one_token = monitor_;
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "limit-too-strict");
  monitor_ = with_one_token;
  EXPECT_EQ(Answer(Reason::kSuccess), "");
  now_ += 99ms;
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "");
  EXPECT_EQ(Answer(Reason::kSuccess), "limit-exceeded");
}

TEST_F(Limits, AStepBackMayCostTheTimeUntilTheNextRequest) {
  Set({.connection_messages = {1, 1s}});
  Connect(0, "client");
  EXPECT_EQ(Answer(Reason::kSuccess), "");
  now_ -= 5s;
  monitor_.ClockStepped(At());
  now_ += 2s;
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "");
  now_ += 1s;
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "limit-too-strict");
}

TEST_F(Limits, AZoneIsShared) {
  Set({.zone_bytes = {10, 1s}});
  Connect(0, "first");
  Connect(1, "second");
  EXPECT_EQ(Answer(Reason::kSuccess, "123456", 0), "");
  EXPECT_EQ(Answer(Reason::kQuotaExceeded, "123456", 1), "");
  EXPECT_EQ(Answer(Reason::kSuccess, "123456", 1), "limit-exceeded");
}

TEST_F(Limits, AcknowledgementsMayLeaveAllAtOnce) {
  Set({.connection_messages = {1, 1s}});
  Connect(0, "client");
  for (uint16_t id = 1; id <= 5; ++id, now_ += 1s) Read(0, Message(1, id, "x"));
  now_ += 1h;
  for (uint16_t id = 1; id <= 5; ++id) Write(0, Puback{id});
}

TEST_F(Limits, APausedPeerMayTakeTheNextToken) {
  Set({.zone_messages = {1, 1s}});
  Connect(0, "first");
  Connect(1, "second");
  Read(1, Message(0, 0, "x"));
  Read(1, Message(0, 0, "y"));
  now_ += 1s;
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "");
}

TEST_F(Limits, ANewConnectionHasItsBurstOnce) {
  Set({.connection_messages = {1, 1s, 1, 1min}});
  Connect(0, "client");
  EXPECT_EQ(Answer(Reason::kSuccess), "");
  EXPECT_EQ(Answer(Reason::kSuccess), "");
  EXPECT_EQ(Answer(Reason::kSuccess), "limit-exceeded");
}

TEST_F(Limits, ARefusalTakesNothingFromAnotherLimit) {
  Set({.zone_messages = {2, 1min}, .connection_messages = {1, 1min}});
  Connect(0, "eager");
  Connect(1, "other");
  EXPECT_EQ(Answer(Reason::kSuccess), "");
  EXPECT_EQ(Answer(Reason::kQuotaExceeded), "");
  EXPECT_EQ(Answer(Reason::kQuotaExceeded, "x", 1), "limit-too-strict");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
