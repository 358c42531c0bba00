#include <cstring>
#include <string>
#include <thread>

#include "dejanet/core/loop/alarm.h"
#include "dejanet/core/loop/spsc_ring.h"
#include "tests/unit/loop/scripted_port.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;
using Wakeups = LoopTest;

struct Timers : LoopTest {
  TimerId Add(int64_t period_ms, TimerMode mode, const char* name = "tick") {
    return *loop->AddTimer(milliseconds(period_ms), mode, [this, name] { Log(name); });
  }
  void ArmFor1100() {
    Add(100, {.repeat = true});
    EXPECT_EQ(PollAt(1000), "");
  }
  void ExpectNextFiringAt(int64_t ms) {
    EXPECT_EQ(PollAt(ms - 1), "");
    EXPECT_EQ(PollAt(ms), "tick");
  }
};

TEST_F(Timers, ArmAtTheFirstPoll) {
  ArmFor1100();
  ExpectNextFiringAt(1100);
}

TEST_F(Timers, LatenessDoesNotAccumulate) {
  ArmFor1100();
  EXPECT_EQ(PollAt(1130), "tick");
  ExpectNextFiringAt(1200);
}

TEST_F(Timers, LateByExactlyAPeriodFiresAgainAtTheNextPoll) {
  ArmFor1100();
  EXPECT_EQ(PollAt(1200), "tick");
  EXPECT_EQ(PollAt(1200), "tick");
  ExpectNextFiringAt(1300);
}

TEST_F(Timers, LateByMoreThanAPeriodStartsAfresh) {
  ArmFor1100();
  EXPECT_EQ(PollAt(1201), "tick");
  ExpectNextFiringAt(1301);
}

TEST_F(Timers, AClockBackWithinThePeriodChangesNothing) {
  ArmFor1100();
  PollAt(1050);
  EXPECT_EQ(PollAt(1000), "");
  ExpectNextFiringAt(1100);
}

TEST_F(Timers, AClockFurtherBackRearms) {
  ArmFor1100();
  EXPECT_EQ(PollAt(999), "");
  ExpectNextFiringAt(1099);
}

TEST_F(Timers, Modes) {
  Add(10, {}, "once");
  Add(10, {.run_now = true}, "now");
  Add(10, {.repeat = true, .run_now = true}, "now-and-again");
  Add(0, {.repeat = true}, "always");
  EXPECT_EQ(PollAt(0), "now now-and-again always");
  EXPECT_EQ(PollAt(0), "always");
  EXPECT_EQ(PollAt(10), "always once now-and-again");
  EXPECT_EQ(loop->timer_count(), 2);
  EXPECT_EQ(loop->AddTimer(milliseconds(-1), {}, [] {}).error(), Error::kInvalidArgument);
}

TEST_F(Timers, RunByDeadlineAndThenByAge) {
  const TimerId first = Add(5, {});
  Add(20, {}, "b");
  loop->CancelTimer(first);
  Add(20, {}, "c");  // Takes the first one's slot.
  Add(10, {}, "a");
  PollAt(0);
  loop->CancelTimer(first);
  EXPECT_EQ(PollAt(50), "a b c");
}

TEST_F(Timers, CallbacksCancelAtOnceAndAddForTheNextPoll) {
  TimerId ids[2] = {};
  ids[0] = *loop->AddTimer({}, {.repeat = true}, [this, &ids] {
    for (const TimerId id : ids) loop->CancelTimer(id);
    Add(0, {.run_now = true}, "added");
  });
  ids[1] = Add(0, {}, "cancelled");
  EXPECT_EQ(Poll(), "");
  EXPECT_EQ(Poll(), "added");
  EXPECT_EQ(loop->timer_count(), 0);
}

TEST_F(Timers, BoundTheWait) {
  loop->Poll(milliseconds(1000));
  EXPECT_EQ(port.last_timeout, milliseconds(1000));
  Add(10, {});
  loop->Poll(milliseconds(1000));
  EXPECT_EQ(port.last_timeout, milliseconds(0));
  port.now += milliseconds(3);
  loop->Poll(milliseconds(1000));
  EXPECT_EQ(port.last_timeout, milliseconds(7));
  loop->Poll(milliseconds(-5));
  EXPECT_EQ(port.last_timeout, milliseconds(0));
}

TEST_F(Timers, AnAlarmRingsByItsEarliestDeadline) {
  Alarm alarm(*loop, [this] { Log("tick"); });
  for (const int ms : {50, 20, 90}) EXPECT_EQ(alarm.Set(Time(milliseconds(ms))), Error::kNone);
  PollAt(0);
  ExpectNextFiringAt(20);
  EXPECT_EQ(alarm.Set(Time(milliseconds(90))), Error::kNone);
  alarm.Cancel();
  EXPECT_EQ(loop->timer_count(), 0);
}

TEST_F(Timers, AnAlarmIsNotPutOffByAStallBeforeItsFirstPoll) {
  Alarm alarm(*loop, [this] { Log("tick"); });
  EXPECT_EQ(alarm.Set(Time(milliseconds(5000))), Error::kNone);
  EXPECT_EQ(PollAt(3000), "tick");
  EXPECT_EQ(alarm.Set(Time(milliseconds(5000))), Error::kNone);
  EXPECT_EQ(PollAt(3000), "");
  ExpectNextFiringAt(5000);
  EXPECT_EQ(alarm.Set(Time(milliseconds(6000))), Error::kNone);
  EXPECT_EQ(PollAt(9000), "tick");
  EXPECT_EQ(loop->timer_count(), 0);
}

TEST_F(Wakeups, NeedAChannelAndAnId) {
  const ConnectionId id = Connected().id();
  EXPECT_EQ(loop->Wakeup(id, "x"), Error::kInvalidArgument);
  ASSERT_EQ(loop->EnableWakeup(64), Error::kNone);
  EXPECT_EQ(loop->Wakeup({}, "x"), Error::kInvalidArgument);
  const int wakes = port.wakes;
  EXPECT_EQ(loop->Wakeup(ConnectionId{12345}, "x"), Error::kNone);
  EXPECT_EQ(port.wakes, wakes + 1);
  EXPECT_EQ(Poll(), "");
}

TEST_F(Wakeups, AFullChannelDiffersFromAPayloadThatCanNeverFit) {
  const ConnectionId id = Connected().id();
  ASSERT_EQ(loop->EnableWakeup(64), Error::kNone);
  const std::string largest(20, 'x');
  EXPECT_EQ(loop->Wakeup(id, largest + "x"), Error::kTooLarge);
  EXPECT_EQ(loop->Wakeup(id, largest), Error::kNone);
  EXPECT_EQ(loop->Wakeup(id, largest), Error::kNone);
  EXPECT_EQ(loop->Wakeup(id, ""), Error::kQueueFull);
  EXPECT_EQ(Poll(), "WAKEUP WAKEUP");
  EXPECT_EQ(loop->Wakeup(id, largest), Error::kNone);
}

TEST_F(Wakeups, ComeFromManyThreadsInEachOnesOrder) {
  constexpr int kEach = 300;
  const ConnectionId id = Connected().id();
  ASSERT_EQ(loop->EnableWakeup(1024), Error::kNone);
  int next[2] = {};
  react = [&, loop_thread = std::this_thread::get_id()](Connection&, const Event& event) {
    const std::string_view payload = std::get<event::Wakeup>(event).payload;
    EXPECT_EQ(payload.substr(1), std::to_string(next[payload[0] - '0']++));
    EXPECT_EQ(std::this_thread::get_id(), loop_thread);
  };
  const auto produce = [&](int producer) {
    for (int i = 0; i < kEach; ++i) {
      const std::string payload = std::to_string(producer) + std::to_string(i);
      while (loop->Wakeup(id, payload) == Error::kQueueFull) std::this_thread::yield();
    }
  };
  const std::jthread first(produce, 0), second(produce, 1);
  while (next[0] + next[1] < 2 * kEach) {
    if (Poll().empty()) std::this_thread::yield();
  }
}

TEST(SpscRing, OnlyCommittingPublishesAndOnlyDeletingConsumes) {
  char memory[16];
  SpscRing ring(memory);
  std::memcpy(ring.Reserve(8), "pingpong", 8);
  EXPECT_FALSE(ring.Peek());
  ring.Commit(4);
  EXPECT_EQ(ring.Reserve(5), nullptr);
  EXPECT_EQ(ring.Peek(), "ping");
  EXPECT_EQ(ring.Peek(), "ping");
  ring.Delete();
  EXPECT_FALSE(ring.Peek());
}

TEST(SpscRing, CarriesRecordsOfEverySizeFromAnotherThread) {
  constexpr size_t kRecords = 3000;
  char memory[1021];
  SpscRing ring(memory);
  const auto record = [](size_t i) { return std::string(i % 37, static_cast<char>(i)); };
  const std::jthread producer([&] {
    for (size_t i = 0; i < kRecords; ++i) {
      const std::string bytes = record(i);
      char* room = nullptr;
      while ((room = ring.Reserve(bytes.size())) == nullptr) std::this_thread::yield();
      ring.Commit(bytes.copy(room, bytes.size()));
    }
  });
  for (size_t i = 0; i < kRecords; ++i) {
    while (!ring.Peek()) std::this_thread::yield();
    EXPECT_EQ(ring.Peek(), record(i));
    ring.Delete();
  }
}

}  // namespace
}  // namespace dejanet
