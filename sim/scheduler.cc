#include "dejanet/sim/scheduler.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/prefetch.h"

namespace dejanet {
namespace {

constexpr int kPrefetchHops = 5;
// How many events run between one hop and the next. Arrivals are over far sooner than the others.
constexpr size_t kSpacing = 1;
constexpr size_t kSpacingOfSoon = 6;

// With no time to ask ahead, misses that come together still cost less than one after another.
void PrefetchAtOnce(const Schedulable& target) {
  for (int hops = 0; hops < kPrefetchHops; ++hops) target.Prefetch(hops);
}

}  // namespace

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

Scheduler::Scheduler() : soon_(Heap()), regular_(Heap()), last_(Heap()), deadlines_(Heap()) {}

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

inline Deque<Scheduler::Queued>& Scheduler::EarlierQueue() {
  if (regular_.empty()) return soon_;
  if (soon_.empty()) return regular_;
  const Queued& soon = soon_.front();
  const Queued& regular = regular_.front();
  return std::tie(soon.due, soon.order) < std::tie(regular.due, regular.order) ? soon_ : regular_;
}

Time Scheduler::NextDue() {
  if (!last_.empty()) return now_;
  const Deque<Queued>& queue = EarlierQueue();
  return std::min(deadlines_.earliest(), queue.empty() ? kNever : queue.front().due);
}

bool Scheduler::RunNext(Time limit) {
  Deque<Queued>& queue = EarlierQueue();
  const Time sorted_due = deadlines_.earliest();
  const Time queued_due = queue.empty() ? kNever : queue.front().due;
  const Time due = std::min(sorted_due, queued_due);
  if (due > now_ && !last_.empty()) {
    RunFront(last_);
    return true;
  }
  if (due > limit || due == kNever) return false;
  now_ = due;
  if (queued_due < sorted_due ||
      (queued_due == sorted_due &&
       DeadlineQueue::Ticket(queue.front().order, 0) < deadlines_.top().ticket)) {
    RunFront(queue);
    return true;
  }
  Schedulable& target = *by_slot_[DeadlineQueue::SlotOf(deadlines_.top().ticket)];
  if (crowded_) PrefetchAtOnce(target);
  Cancel(target);
  target.OnDue();
  return true;
}

[[gnu::noinline]] void Scheduler::LookAhead(const Deque<Queued>& queue, size_t spacing) {
  size_t place = (kPrefetchHops + 1) * spacing;
  if (queue.size() <= place) return PrefetchAtOnce(*queue.front().target);
  PrefetchObject(queue[2 * place]);  // It may wrap round, harmlessly.
  PrefetchBytes(queue[place].target, 128);
  for (int hops = 0; hops < kPrefetchHops; ++hops) {
    place -= spacing;
    queue[place].target->Prefetch(hops);
  }
}

void Scheduler::RunFront(Deque<Queued>& queue) {
  if (crowded_) LookAhead(queue, &queue == &soon_ ? kSpacingOfSoon : kSpacing);
  const Queued front = queue.front();
  queue.PopFront();
  if (front.target->order_ != front.order) return;
  front.target->order_ = 0;
  front.target->OnDue();
}

}  // namespace dejanet
