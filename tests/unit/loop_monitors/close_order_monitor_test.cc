#include "dejanet/model/monitors/close_order_monitor.h"

#include <chrono>

#include "gtest/gtest.h"
#include "tests/unit/loop_monitors/first_verdict.h"

namespace dejanet {
namespace {

using Ending = CloseOrderMonitor::Ending;
using Kind = CloseOrderMonitor::Delivery::Kind;

constexpr Time kDeadline(std::chrono::seconds(10));

class CloseOrderMonitorTest : public testing::Test {
 protected:
  CloseOrderMonitorTest() { ToHandler(Kind::kOpen, 1); }

  void ToLayer(Kind kind, uint32_t serial, size_t unread = 0, bool closing = true) {
    monitor_.Delivered({0, kind, serial, false, closing, unread}, verdict_);
  }
  void ToHandler(Kind kind, uint32_t serial, size_t unread = 0, bool closing = true) {
    monitor_.Delivered({0, kind, serial, true, closing, unread}, verdict_);
  }
  void Shut(size_t unread = 0) { monitor_.Shut(0, Time(), Ending::kOther, unread, 0, verdict_); }

  CloseOrderMonitor monitor_;
  FirstVerdict verdict_;
};

TEST_F(CloseOrderMonitorTest, AcceptsALayerThatFinishesAMessageOnClose) {
  Shut(/*unread=*/5);
  ToLayer(Kind::kClose, 2, 5);
  ToHandler(Kind::kOther, 3);
  ToHandler(Kind::kClose, 2, 0);
  monitor_.ShutDown(verdict_);
  ToHandler(Kind::kOpen, 1);
  monitor_.Settled(kDeadline, verdict_);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(CloseOrderMonitorTest, TheHandlerComesAfterTheLayers) {
  ToHandler(Kind::kOther, 2);
  ToLayer(Kind::kOther, 2);
  EXPECT_EQ(verdict_.rule, "layers-before-handler");
}

TEST_F(CloseOrderMonitorTest, OnlyTheFirstRecipientOfAnErrorMustSeeClosing) {
  ToLayer(Kind::kError, 2);
  ToHandler(Kind::kError, 2, 0, /*closing=*/false);
  EXPECT_EQ(verdict_.rule, "");
  ToLayer(Kind::kError, 3, 0, /*closing=*/false);
  EXPECT_EQ(verdict_.rule, "closing-before-error");
}

TEST_F(CloseOrderMonitorTest, NothingFollowsClose) {
  Shut();
  ToHandler(Kind::kClose, 2);
  ToHandler(Kind::kOther, 3);
  EXPECT_EQ(verdict_.rule, "close-once-and-last");
}

TEST_F(CloseOrderMonitorTest, CloseWaitsForTheSocket) {
  ToHandler(Kind::kClose, 2);
  EXPECT_EQ(verdict_.rule, "close-once-and-last");
}

TEST_F(CloseOrderMonitorTest, CloseComesBeforeTheNextPoll) {
  Shut();
  monitor_.Polled(verdict_);
  EXPECT_EQ(verdict_.rule, "close-once-and-last");
}

TEST_F(CloseOrderMonitorTest, UnreadBytesSurviveUntilClose) {
  Shut(/*unread=*/5);
  ToHandler(Kind::kClose, 2, 0);
  EXPECT_EQ(verdict_.rule, "close-keeps-buffers");
}

TEST_F(CloseOrderMonitorTest, ADrainMayGiveUpAtItsDeadline) {
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Shut(0, kDeadline, Ending::kDrainTimeout, 0, /*unsent=*/3, verdict_);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(CloseOrderMonitorTest, ADrainMayNotGiveUpSooner) {
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Shut(0, Time(), Ending::kDrainTimeout, 0, /*unsent=*/3, verdict_);
  EXPECT_EQ(verdict_.rule, "drain");
}

TEST_F(CloseOrderMonitorTest, ADrainMayNotWaitWithNothingToSend) {
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Shut(0, kDeadline, Ending::kDrainTimeout, 0, /*unsent=*/0, verdict_);
  EXPECT_EQ(verdict_.rule, "drain");
}

TEST_F(CloseOrderMonitorTest, ADrainMayWaitForItsPeer) {
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Shut(0, kDeadline, Ending::kLingerTimeout, 0, /*unsent=*/0, verdict_);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(CloseOrderMonitorTest, ADrainMayWaitForALayer) {
  ToLayer(Kind::kOther, 2);
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Shut(0, kDeadline, Ending::kDrainTimeout, 0, /*unsent=*/0, verdict_);
  EXPECT_EQ(verdict_.rule, "");
}

TEST_F(CloseOrderMonitorTest, ADrainMayNotOutlastItsDeadline) {
  monitor_.DrainRequested(0, kDeadline);
  monitor_.Settled(kDeadline + std::chrono::seconds(1), verdict_);
  EXPECT_EQ(verdict_.rule, "drain");
}

TEST_F(CloseOrderMonitorTest, ShutdownLeavesNothingOpen) {
  monitor_.ShutDown(verdict_);
  EXPECT_EQ(verdict_.rule, "shutdown-closes-all");
}

}  // namespace
}  // namespace dejanet
