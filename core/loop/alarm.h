// One timer that follows the moving deadline of a state machine.
//
//   Alarm alarm(loop, [this] { machine_.OnTime(loop_.now()); alarm_.Set(machine_.deadline()); });
//
// Moving the deadline later costs nothing, because the timer is left as it was. So the callback
// may run before the latest deadline, and should set the alarm again.

#ifndef DEJANET_CORE_LOOP_ALARM_H_
#define DEJANET_CORE_LOOP_ALARM_H_

#include "dejanet/core/base/callback.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/loop/loop.h"

namespace dejanet {

class Alarm {
 public:
  Alarm(Loop& loop, Callback callback) : loop_(&loop), callback_(callback) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { Cancel(); }

  // Makes sure that the callback runs by `deadline`.
  Error Set(Time deadline) { return deadline >= deadline_ ? Error::kNone : Advance(deadline); }
  void Cancel();

 private:
  Error Advance(Time deadline);

  Time deadline_ = kNever;
  Loop* loop_;
  TimerId timer_{};
  Callback callback_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_ALARM_H_
