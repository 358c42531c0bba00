#include "dejanet/core/loop/alarm.h"

#include <chrono>
#include <cstdint>

namespace dejanet {
namespace {

// About a millisecond, in 32 bits so that a callback can hold one on any CPU.
uint32_t TicksOf(Time time) { return static_cast<uint32_t>(Nanos(time) >> 20); }

// So late may a timer arm, as in a long poll, before the alarm has to be set afresh.
constexpr uint32_t kToleratedTicks = 25;
// A shorter timer cannot be much later than the poll that arms it.
constexpr Duration kShortestWatched = std::chrono::milliseconds(50);

}  // namespace

void Alarm::Cancel() {
  loop_->CancelTimer(timer_);
  deadline_ = kNever;
}

Error Alarm::Advance(Time deadline) {
  Cancel();
  const Time now = loop_->now();
  const Duration wait = deadline > now ? deadline - now : Duration::zero();
  // A timer counts from its first poll, which a stall or a clock step may put anywhere. So a long
  // one also fires at that poll, and rings early if it would otherwise ring late.
  const bool watched = wait >= kShortestWatched;
  const Result<TimerId> timer = loop_->AddTimer(
      wait, {.repeat = watched, .run_now = watched}, [this, watched, set_at = TicksOf(now)] {
        const Time fired = loop_->now();
        if (watched && fired < deadline_ && TicksOf(fired) - set_at <= kToleratedTicks) return;
        Cancel();
        callback_();
      });
  if (!timer.ok()) return timer.error();
  timer_ = *timer;
  deadline_ = deadline;
  return Error::kNone;
}

}  // namespace dejanet
