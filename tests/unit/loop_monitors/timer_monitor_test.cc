#include "dejanet/model/monitors/timer_monitor.h"

#include <chrono>
#include <string>

#include "gtest/gtest.h"
#include "tests/unit/loop_monitors/first_verdict.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

class TimerMonitorTest : public testing::Test {
 protected:
  // Timer 0 repeats every 100 ms, and is first due at 1100.
  TimerMonitorTest() {
    monitor_.Added(0, milliseconds(100), /*repeat=*/true, /*run_now=*/false);
    Poll(1000);
  }

  void Poll(int ms, bool punctual = false) {
    monitor_.Polled(Time(milliseconds(ms)), punctual, verdict_);
  }
  void Fire(uint32_t timer = 0) { monitor_.Fired(timer, verdict_); }
  void FireAt(int ms) {
    Poll(ms);
    Fire();
  }
  std::string Encoding(int ms) const {
    Buffer bytes(Heap());
    StateEncoder out(bytes, Time(milliseconds(ms)));
    out.Add(monitor_);
    return std::string(bytes.view());
  }

  TimerMonitor monitor_;
  FirstVerdict verdict_;
};

TEST_F(TimerMonitorTest, AcceptsLatenessWithoutDriftAndResyncBeyondAPeriod) {
  for (const int ms : {1130, 1200, 1400, 1400, 1601, 1701}) FireAt(ms);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(TimerMonitorTest, FiringBeforeTheDeadlineIsEarly) {
  FireAt(1099);
  EXPECT_EQ(verdict_.rule, "timer-early");
}

TEST_F(TimerMonitorTest, CatchingUpAfterALongDelayIsEarly) {
  FireAt(1500);
  FireAt(1500);
  EXPECT_EQ(verdict_.rule, "timer-early");
}

TEST_F(TimerMonitorTest, DriftingByTheLatenessIsLate) {
  FireAt(1130);
  Poll(1230, /*punctual=*/true);
  Fire();
  EXPECT_EQ(verdict_.rule, "timer-late");
}

TEST_F(TimerMonitorTest, BeingPassedOverIsLateEvenIfCancelledAfterwards) {
  Poll(1100);
  Poll(1101);
  EXPECT_EQ(verdict_.rule, "");
  monitor_.Cancelled(0, verdict_);
  EXPECT_EQ(verdict_.rule, "timer-late");
}

TEST_F(TimerMonitorTest, NeverFiringIsLate) {
  monitor_.Settled(Time(milliseconds(1100)), verdict_);
  EXPECT_EQ(verdict_.rule, "");
  monitor_.Settled(Time(milliseconds(1101)), verdict_);
  EXPECT_EQ(verdict_.rule, "timer-late");
}

TEST_F(TimerMonitorTest, FiringTwiceInOnePollIsABurst) {
  FireAt(1200);
  Fire();
  EXPECT_EQ(verdict_.rule, "timer-burst");
}

TEST_F(TimerMonitorTest, TiesGoByCreation) {
  monitor_.Added(1, milliseconds(100), false, false);
  Poll(1000);
  Poll(1100);
  Fire(1);
  Fire(0);
  EXPECT_EQ(verdict_.rule, "timer-order");
}

TEST_F(TimerMonitorTest, ACancelledTimerMustNotFire) {
  monitor_.Cancelled(0, verdict_);
  FireAt(1100);
  EXPECT_EQ(verdict_.rule, "timer-gone");
}

TEST_F(TimerMonitorTest, AClockThatGoesBackRearms) {
  Poll(999);
  FireAt(1099);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(TimerMonitorTest, EncodesAlikeAPeriodLater) {
  FireAt(1100);
  const std::string first = Encoding(1100);
  FireAt(1200);
  EXPECT_EQ(Encoding(1200), first);
  EXPECT_NE(Encoding(1250), first);
}

}  // namespace
}  // namespace dejanet
