#include "core/loop/alarm.h"

namespace dejanet {

void Alarm::Cancel() {
  loop_->CancelTimer(timer_);
  deadline_ = kNever;
}

Error Alarm::Advance(Time deadline) {
  Cancel();
  const Time now = loop_->now();
  const Result<TimerId> timer =
      loop_->AddTimer(deadline > now ? deadline - now : Duration::zero(), {}, [this] {
        deadline_ = kNever;
        callback_();
      });
  if (!timer.ok()) return timer.error();
  timer_ = *timer;
  deadline_ = deadline;
  return Error::kNone;
}

}  // namespace dejanet
