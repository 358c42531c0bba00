#include "dejanet/core/loop/timer_queue.h"

#include <algorithm>

#include "dejanet/core/base/check.h"

namespace dejanet {

TimerQueue::TimerQueue(Allocator& allocator)
    : deadlines_(allocator), waiting_(allocator), timers_(allocator) {}

Result<TimerId> TimerQueue::Add(Duration period, TimerMode mode, Callback callback) {
  if (period < Duration::zero()) return Error::kInvalidArgument;
  if (first_free_ == kNoSlot) {
    const size_t count = timers_.size() + 1;
    if (!deadlines_.ReserveSlots(count) || !waiting_.Reserve(count) ||
        !timers_.PushBack({.link = kNoSlot})) {
      return Error::kOutOfMemory;
    }
    first_free_ = static_cast<uint32_t>(count - 1);
  }
  const uint32_t slot = first_free_;
  Timer& timer = timers_[slot];
  first_free_ = timer.link;
  timer = {.callback = callback,
           .period = period,
           .id = TimerId{DeadlineQueue::Ticket(++created_, slot)},
           .mode = mode};
  Wait(timer, Stage::kUnarmed);
  ++size_;
  return timer.id;
}

bool TimerQueue::Contains(TimerId id) const {
  return id != TimerId{} && SlotOf(id) < timers_.size() && timers_[SlotOf(id)].id == id;
}

bool TimerQueue::Cancel(TimerId id) {
  if (!Contains(id)) return false;
  Timer& timer = timers_[SlotOf(id)];
  if (timer.stage == Stage::kArmed) {
    deadlines_.Remove(SlotOf(id));
  } else if (timer.stage != Stage::kSpent) {
    timers_[waiting_.back()].link = timer.link;
    waiting_[timer.link] = waiting_.back();
    waiting_.PopBack();
  }
  Free(timer);
  return true;
}

void TimerQueue::Clear() {
  for (const Timer& timer : timers_) Cancel(timer.id);
}

void TimerQueue::Arm(Time now) {
  for (const uint32_t slot : waiting_) {
    Timer& timer = timers_[slot];
    Time deadline = timer.overdue_deadline;
    if (timer.stage == Stage::kUnarmed)
      deadline = timer.mode.run_now ? now : After(now, timer.period);
    timer.stage = Stage::kArmed;
    deadlines_.Set({deadline, static_cast<uint64_t>(timer.id)});
  }
  waiting_.Truncate(0);
  if (now >= last_poll_) return;

  // Only a clock that went backwards makes a poll visit every timer.
  for (const Timer& timer : timers_) {
    const Time afresh = After(now, timer.period);
    if (timer.stage == Stage::kArmed && afresh < deadlines_.DeadlineOf(SlotOf(timer.id))) {
      deadlines_.Set({afresh, static_cast<uint64_t>(timer.id)});
      // Rearming never fires, even with a period of zero.
      if (afresh == now) Defer(SlotOf(timer.id), afresh);
    }
  }
}

TimerQueue::Firing TimerQueue::TakeEarliest(Time now) {
  const Time deadline = deadlines_.top().deadline;
  const uint32_t slot = DeadlineQueue::SlotOf(deadlines_.top().ticket);
  Timer& timer = timers_[slot];
  Firing firing{timer.id, timer.callback};
  if (!timer.mode.repeat) {
    deadlines_.Remove(slot);
    timer.stage = Stage::kSpent;
    if (timer.mode.autodelete) Free(timer);
    return firing;
  }
  const Time next = After(now - deadline > timer.period ? now : deadline, timer.period);
  if (next > now) {
    deadlines_.PostponeTop(next);
    firing.successor = deadlines_.PrefetchSuccessor(slot);
    if (firing.successor) {
      __builtin_prefetch(&timers_[*firing.successor].callback);
      __builtin_prefetch(&timers_[*firing.successor].stage);
    }
  } else {
    Defer(slot, next);
  }
  return firing;
}

// Keeps a timer that is already due out of the current poll.
void TimerQueue::Defer(uint32_t slot, Time deadline) {
  deadlines_.Remove(slot);
  timers_[slot].overdue_deadline = deadline;
  Wait(timers_[slot], Stage::kOverdue);
}

void TimerQueue::Wait(Timer& timer, Stage stage) {
  timer.stage = stage;
  timer.link = static_cast<uint32_t>(waiting_.size());
  DEJANET_CHECK(waiting_.PushBack(SlotOf(timer.id)));
}

void TimerQueue::Free(Timer& timer) {
  const uint32_t slot = SlotOf(timer.id);
  timer = {.link = first_free_};
  first_free_ = slot;
  --size_;
}

void TimerQueue::Encode(StateEncoder& out) const {
  Vector<TimerId> by_age(timers_.allocator());
  for (const Timer& timer : timers_) {
    if (timer.stage != Stage::kFree) DEJANET_CHECK(by_age.PushBack(timer.id));
  }
  std::sort(by_age.begin(), by_age.end());
  out.Add(by_age.size());
  for (const TimerId id : by_age) {
    const Timer& timer = timers_[SlotOf(id)];
    // An overdue timer differs from an armed one only in where its deadline is kept.
    out.Add(timer.stage == Stage::kOverdue ? Stage::kArmed : timer.stage);
    if (timer.stage == Stage::kSpent) continue;
    out.Add(timer.period, timer.mode.repeat, timer.mode.autodelete && !timer.mode.repeat);
    if (timer.stage == Stage::kUnarmed) out.Add(timer.mode.run_now);
    if (timer.stage == Stage::kArmed) out.Add(deadlines_.DeadlineOf(SlotOf(id)));
    if (timer.stage == Stage::kOverdue) out.Add(timer.overdue_deadline);
  }
}

}  // namespace dejanet
