#include <string>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class Backoff : public MqttFixture {
 protected:
  void Start(const BackoffPromise& backoff) {
    JudgeClient({.conduct = Conduct::kDejanet, .backoff = backoff, .slack = 10ms});
    monitor_.AttemptStarted(At());
  }
  std::string RetryAfter(Duration wait) {
    monitor_.AttemptFailed(At());
    now_ += wait;
    monitor_.AttemptStarted(At());
    return Found();
  }
};

TEST_F(Backoff, FollowsTheCurveToTheCap) {
  Start({.base = 3s, .max = 30s, .quadratic = true});
  for (const Duration wait : {3s, 12s, 27s, 30s, 30s}) EXPECT_EQ(RetryAfter(wait), "");
  EXPECT_EQ(RetryAfter(31s), "backoff-too-long");
  EXPECT_EQ(RetryAfter(29s), "backoff-too-short");
}

TEST_F(Backoff, AFailedLookupBetweenAttemptsMayHaveBeenOne) {
  for (const auto& [wait, finding] : {std::pair(12s, ""), {31s, "backoff-too-long"}}) {
    monitor_ = {};
    Start({.base = 3s, .max = 30s, .quadratic = true});
    monitor_.AttemptFailed(At());
    now_ += 3s;
    monitor_.LookupFailed(At());
    now_ += wait;
    monitor_.AttemptStarted(At());
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Backoff, AClientThatIsToldToConnectAgainNeedNotWait) {
  Start({.base = 3s, .max = 30s});
  monitor_.ToldToConnect(At());
  Connect(0, "client");
  monitor_.ToldToDisconnect(At());
  monitor_.ToldToConnect(At());
  Close(0);
  EXPECT_EQ(RetryAfter(0s), "");
  Connect(0, "client");
  Close(0);
  EXPECT_EQ(RetryAfter(0s), "backoff-too-short");
}

TEST_F(Backoff, AStopMayEndAnAttemptThatNeverShowed) {
  for (const bool connected : {false, true}) {
    monitor_ = {};
    Start({});
    monitor_.ToldToConnect(At());
    Connect(0, "client");
    monitor_.ReportedConnected(At());
    if (connected) monitor_.ToldToDisconnect(At());
    Close(0);
    monitor_.ReportedDisconnected(At());
    if (!connected) monitor_.ToldToDisconnect(At());
    monitor_.ReportedDisconnected(At());
    EXPECT_EQ(Found(), connected ? "callback-out-of-turn" : "");
  }
}

TEST_F(Backoff, AClientMayGiveUpOverABadCertificate) {
  for (const bool bad : {false, true}) {
    monitor_ = {};
    Start({});
    if (bad) monitor_.ShownBadCertificate(At());
    monitor_.AttemptFailed(At());
    now_ += 1min;
    EXPECT_EQ(FoundOnSettling(), bad ? "" : "backoff-too-long");
  }
}

TEST_F(Backoff, TheEndsOfTwoAttemptsMayBeReportedTogether) {
  for (const bool tried_again : {false, true}) {
    monitor_ = {};
    Start({});
    Connect(0, "client");
    monitor_.ReportedConnected(At());
    Close(0);
    now_ += 1s;
    if (tried_again) monitor_.AttemptStarted(At());
    monitor_.ReportedDisconnected(At());
    monitor_.ReportedDisconnected(At());
    EXPECT_EQ(Found(), tried_again ? "" : "callback-out-of-turn");
  }
}

TEST_F(Backoff, NeitherOverflowsNorStopsWithoutACap) {
  Start({.base = std::chrono::seconds(1 << 30), .max = 0s, .quadratic = true});
  EXPECT_EQ(RetryAfter(std::chrono::seconds(1 << 30)), "");
  for (int i = 0; i < 5; ++i) EXPECT_EQ(RetryAfter(0s), "backoff-too-short");
}

TEST_F(Backoff, OnlyASuccessfulConnackRestartsTheCurve) {
  Start({.base = 5s, .max = 60s});
  EXPECT_EQ(RetryAfter(5s), "");
  monitor_.Opened(At(), 0);
  Close(0);
  EXPECT_EQ(RetryAfter(5s), "backoff-too-short");
  Connect(0, "client");
  Close(0);
  EXPECT_EQ(RetryAfter(5s), "");
  Connect(0, "client");
  Close(0);
  EXPECT_EQ(RetryAfter(10s), "backoff-too-long");
}

TEST_F(Backoff, JitterStaysInItsBoundsAndUnderTheCap) {
  Start({.base = 10s, .max = 10s, .jitter_below_percent = 50, .jitter_above_percent = 50});
  EXPECT_EQ(RetryAfter(5s), "");
  EXPECT_EQ(RetryAfter(4s), "backoff-too-short");
  EXPECT_EQ(RetryAfter(11s), "backoff-too-long");
}

TEST_F(Backoff, AStallExcusesLatenessAndAStepExcusesAnything) {
  Start({.base = 10s, .max = 10s});
  monitor_.AttemptFailed(At());
  monitor_.Stalled(At());
  EXPECT_EQ(RetryAfter(60s), "");
  monitor_.AttemptFailed(At());
  monitor_.Stalled(At());
  EXPECT_EQ(RetryAfter(1s), "backoff-too-short");
  monitor_.AttemptFailed(At());
  monitor_.ClockStepped(At());
  EXPECT_EQ(RetryAfter(-60s), "");
}

TEST_F(Backoff, AClientKeepsTryingUntilItIsStopped) {
  Start({});
  monitor_.AttemptFailed(At());
  EXPECT_EQ(FoundOnSettling(), "");
  now_ += 5s;
  EXPECT_EQ(FoundOnSettling(), "backoff-too-long");
  monitor_.Stopped(At());
  EXPECT_EQ(FoundOnSettling(), "");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
