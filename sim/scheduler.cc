#include "sim/scheduler.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"

namespace dejanet {

class Scheduler::Posted final : public Schedulable {
 public:
  explicit Posted(Scheduler& scheduler) : scheduler_(&scheduler) {}

  void Set(std::function<void()> action) { action_ = std::move(action); }
  void OnDue() override {
    const std::function<void()> action = std::exchange(action_, nullptr);
    scheduler_->idle_posted_.push_back(this);
    action();
  }

 private:
  Scheduler* scheduler_;
  std::function<void()> action_;
};

Scheduler::Scheduler() : soon_(Heap()), last_(Heap()), deadlines_(Heap()) {}

Scheduler::~Scheduler() = default;

void Scheduler::Schedule(Schedulable& target, Time due) {
  if (due == kNever) return Cancel(target);
  if (target.slot_ == 0) {
    by_slot_.push_back(&target);
    target.slot_ = static_cast<uint32_t>(by_slot_.size());
    DEJANET_CHECK(deadlines_.ReserveSlots(by_slot_.size()));
  }
  target.order_ = ++order_;
  target.in_deadlines_ = true;
  deadlines_.Set({std::max(due, now_), DeadlineQueue::Ticket(order_, target.slot_ - 1)});
}

void Scheduler::Cancel(Schedulable& target) {
  if (std::exchange(target.in_deadlines_, false)) deadlines_.Remove(target.slot_ - 1);
  target.order_ = 0;
}

void Scheduler::Post(Time due, std::function<void()> action) {
  if (due == kNever) return;
  if (idle_posted_.empty()) {
    idle_posted_.push_back(posted_.emplace_back(std::make_unique<Posted>(*this)).get());
  }
  Posted& posted = *idle_posted_.back();
  idle_posted_.pop_back();
  posted.Set(std::move(action));
  Schedule(posted, due);
}

bool Scheduler::RunNext(Time limit) {
  const Time sorted_due = deadlines_.earliest();
  const Time soon_due = soon_.empty() ? kNever : soon_.front().due;
  const Time due = std::min(sorted_due, soon_due);
  if (due > now_ && !last_.empty()) {
    RunFront(last_);
    return true;
  }
  if (due > limit || due == kNever) return false;
  now_ = due;
  if (soon_due < sorted_due ||
      (soon_due == sorted_due &&
       DeadlineQueue::Ticket(soon_.front().order, 0) < deadlines_.top().ticket)) {
    RunFront(soon_);
    return true;
  }
  Schedulable& target = *by_slot_[DeadlineQueue::SlotOf(deadlines_.top().ticket)];
  Cancel(target);
  target.OnDue();
  return true;
}

void Scheduler::RunFront(Deque<Queued>& queue) {
  const Queued front = queue.front();
  queue.PopFront();
  if (front.target->order_ != front.order) return;
  front.target->order_ = 0;
  front.target->OnDue();
}

}  // namespace dejanet
