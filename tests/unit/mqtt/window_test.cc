#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/inbound_window.h"
#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {
namespace {

using enum Qos;
using std::chrono::seconds;

struct Window : OutboundWindow {
  explicit Window(const WindowLimits& limits, const PeerLimits& peer = {})
      : OutboundWindow(Heap(), limits) {
    Resume(peer);
  }

  Error Add(Qos qos, size_t size = 1, Time expiry = kNever) {
    return Push({.message = *Message::Create(Heap(), "t", std::string(size, 'x')),
                 .qos = qos,
                 .expiry = expiry});
  }

  // "1 2d 3r x": PUBLISH 1, PUBLISH 2 with DUP, PUBREL 3, and a discard.
  std::string Pull(Time now = {}) {
    std::string words;
    Buffer out(Heap());
    for (Step step; (step = WriteNext(now, out)).kind != Step::kIdle; out.Clear()) {
      if (!words.empty()) words += ' ';
      const Packet packet = Decode(out.view(), Version::k5, Sender::kServer).packet;
      if (const auto* publish = std::get_if<Publish>(&packet))
        words += std::to_string(publish->packet_id) + (publish->dup ? "d" : "");
      if (const auto* pubrel = std::get_if<Pubrel>(&packet))
        words += std::to_string(pubrel->packet_id) + "r";
      if (step.kind != Step::kWritten) words += 'x';
    }
    return words;
  }

  std::string Send(int count, Qos qos, size_t size = 1) {
    for (int i = 0; i < count; ++i) EXPECT_EQ(Add(qos, size), Error::kNone);
    return Pull();
  }
};

TEST(OutboundWindow, WindowTwoAndQueueThreeRefuseTheSixth) {
  Window window({.max_inflight_messages = 2, .max_queued_messages = 3});
  EXPECT_EQ(window.Send(2, kAtLeastOnce), "1 2");
  EXPECT_EQ(window.Send(3, kAtLeastOnce), "");
  EXPECT_EQ(window.Add(kAtLeastOnce), Error::kQueueFull);
  EXPECT_EQ(window.Send(1, kAtMostOnce), "0");
  EXPECT_EQ(window.inflight(), 2);
  EXPECT_EQ(window.queued(), 3);
}

TEST(OutboundWindow, ByteLimitIsTestedBeforeAdding) {
  Window window({.max_inflight_bytes = 100});
  EXPECT_EQ(window.Send(3, kAtLeastOnce, 60), "1 2");
  EXPECT_TRUE(window.OnPuback(2));
  EXPECT_EQ(window.Pull(), "2");
}

TEST(OutboundWindow, OnlyTheMatchingLastAckFreesASlot) {
  Window window({.max_inflight_messages = 2});
  EXPECT_EQ(window.Send(4, kExactlyOnce), "1 2");
  EXPECT_FALSE(window.OnPuback(1) || window.OnPubcomp(1) || window.OnPubcomp(9));
  EXPECT_TRUE(window.OnPubrec(1));
  EXPECT_EQ(window.Pull(), "");
  EXPECT_TRUE(window.OnPubcomp(1) && window.OnFailedPubrec(2));
  EXPECT_EQ(window.Pull(), "1 2");
}

TEST(OutboundWindow, TakesTheSmallerWindow) {
  EXPECT_EQ(Window({}).window(), 20);
  EXPECT_EQ(Window({}, {.receive_maximum = 3}).window(), 3);
  EXPECT_EQ(Window({.max_inflight_messages = 0}).window(), 65535);
}

TEST(OutboundWindow, FiveUnacknowledgedAndANewWindowOfTwo) {
  Window window({});
  window.Send(5, kAtLeastOnce);
  window.Resume({.receive_maximum = 2});
  EXPECT_EQ(window.Pull(), "1d 2d");
  window.OnPuback(1);
  EXPECT_EQ(window.Pull(), "3d");
}

TEST(OutboundWindow, ReleasesCountButAreNeverWithheld) {
  Window window({});
  window.Send(4, kExactlyOnce);
  for (const uint16_t id : {2, 3, 4}) window.OnPubrec(id);
  window.Resume({.receive_maximum = 2});
  EXPECT_EQ(window.Pull(), "2r 3r 4r");
  window.OnPubcomp(2);
  EXPECT_EQ(window.Pull(), "");
  window.OnPubcomp(3);
  EXPECT_EQ(window.Pull(), "1d");
}

TEST(OutboundWindow, DiscardsPromoteTheNext) {
  Window window({.max_inflight_messages = 1}, {.maximum_packet_size = 50});
  ASSERT_EQ(window.Add(kAtLeastOnce, 1, Time(seconds(1))), Error::kNone);
  ASSERT_EQ(window.Add(kAtLeastOnce, 100), Error::kNone);
  ASSERT_EQ(window.Add(kAtLeastOnce), Error::kNone);
  EXPECT_EQ(window.Pull(Time(seconds(1))), "x x 1");
}

TEST(OutboundWindow, DoesNotReuseAnIdentifierThatThePeerMayHold) {
  Window window({});
  window.Send(1, kExactlyOnce, 100);
  window.Resume({.maximum_packet_size = 50});
  EXPECT_EQ(window.Send(1, kExactlyOnce), "x 2");
}

TEST(OutboundWindow, QueuesQos0OfflineOnlyWhenAsked) {
  Window window({});
  window.Suspend();
  EXPECT_EQ(window.Add(kAtMostOnce), Error::kUnreachable);
  window.set_limits({.queue_qos0_messages = true});
  EXPECT_EQ(window.Send(1, kAtMostOnce), "");
  window.Resume({});
  EXPECT_EQ(window.Pull(), "0");
}

TEST(OutboundWindow, ZeroIsUnlimitedUpToTheLastIdentifier) {
  Window window({.max_inflight_messages = 0, .max_queued_messages = 0});
  window.Send(65536, kAtLeastOnce);
  EXPECT_EQ(window.inflight(), 65535);
  window.OnPuback(40000);
  EXPECT_EQ(window.Pull(), "40000");
}

TEST(InboundWindow, ARepeatTakesNoSecondSlotAndSurvivesResume) {
  using enum InboundWindow::Verdict;
  InboundWindow window(Heap());
  window.Resume(2);
  EXPECT_EQ(window.Admit(kExactlyOnce, 900), kNew);
  EXPECT_EQ(window.Admit(kExactlyOnce, 900), kRepeat);
  EXPECT_EQ(window.Admit(kExactlyOnce, 900), kRepeat);
  EXPECT_EQ(window.Admit(kExactlyOnce, 1), kNew);
  EXPECT_EQ(window.Admit(kAtLeastOnce, 2), kOverrun);
  EXPECT_EQ(window.Admit(kAtMostOnce, 0), kNew);
  EXPECT_FALSE(window.Release(2));
  EXPECT_TRUE(window.Release(1));
  EXPECT_EQ(window.Admit(kExactlyOnce, 1), kNew);
  window.Resume(1);
  EXPECT_EQ(window.Admit(kExactlyOnce, 900), kRepeat);
}

}  // namespace
}  // namespace dejanet::mqtt
