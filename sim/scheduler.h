// Internal. The virtual clock, which jumps from one event to the next. Events at one instant run in
// the order in which they were scheduled.

#ifndef DEJANET_SIM_SCHEDULER_H_
#define DEJANET_SIM_SCHEDULER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "dejanet/core/base/deque.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/loop/deadline_queue.h"

namespace dejanet {

// Something that is due at no more than one time. It must stay in place until the run ends.
class Schedulable {
 public:
  virtual void OnDue() = 0;
  // It is nearly due, and its first two cache lines are at hand. See sim/prefetch.h.
  virtual void Prefetch(int /*hops*/) const {}

  bool scheduled() const { return order_ != 0; }

 protected:
  ~Schedulable() = default;

 private:
  friend class Scheduler;

  uint64_t order_ = 0;
  uint32_t slot_ = 0;  // One more than the slot; zero until it first needs one.
  bool in_deadlines_ = false;
};

class Scheduler {
 public:
  Scheduler();
  ~Scheduler();

  const Time& now() const { return now_; }

  // Each of these four replaces whatever time `target` had.
  void Schedule(Schedulable& target, Time due);
  // For the near future, where times mostly come in order and so need no sorting.
  void ScheduleSoon(Schedulable& target, Time due) { AppendIfInOrder(soon_, target, due); }
  // The same, for what many do with one period.
  void ScheduleRegular(Schedulable& target, Time due) { AppendIfInOrder(regular_, target, due); }
  // After everything else that is due at this instant.
  void ScheduleLast(Schedulable& target) { Append(last_, target, now_); }
  void Cancel(Schedulable& target);

  // For rare events.
  void Post(Time due, std::function<void()> action);

  // Runs the next event if it is due by `limit`.
  bool RunNext(Time limit);
  // No event is due before this.
  Time NextDue();
  // Nothing may be due before `time`.
  void AdvanceTo(Time time) { now_ = time; }

  // Has it prefetch for its targets, because they are too many for the cache.
  void set_crowded(bool crowded) { crowded_ = crowded; }

 private:
  struct Queued {
    Time due;
    uint64_t order = 0;  // Stale unless the target still has it.
    Schedulable* target = nullptr;
  };
  class Posted;

  void Append(Deque<Queued>& queue, Schedulable& target, Time due) {
    if (target.in_deadlines_) Cancel(target);
    target.order_ = ++order_;
    Queued* queued = queue.Extend();
    DEJANET_CHECK(queued != nullptr);
    *queued = {due, order_, &target};
  }
  void AppendIfInOrder(Deque<Queued>& queue, Schedulable& target, Time due) {
    if (queue.empty() || due >= queue.back().due) return Append(queue, target, due);
    Schedule(target, due);
  }
  // Of the two that are in order of time.
  Deque<Queued>& EarlierQueue();
  void RunFront(Deque<Queued>& queue);
  static void LookAhead(const Deque<Queued>& queue, size_t spacing);

  Time now_;
  uint64_t order_ = 0;
  bool crowded_ = false;
  Deque<Queued> soon_;
  Deque<Queued> regular_;
  Deque<Queued> last_;
  DeadlineQueue deadlines_;
  std::vector<Schedulable*> by_slot_;
  std::vector<std::unique_ptr<Posted>> posted_;
  std::vector<Posted*> idle_posted_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_SCHEDULER_H_
