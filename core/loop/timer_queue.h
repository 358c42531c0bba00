// Timers as a value with no clock of its own.
//
// A timer arms at its first poll and fires once now >= its deadline. A repeating one then adds one
// period to the deadline, so lateness does not accumulate; when it is late by more than a period
// it starts afresh from now, so it never fires in a burst. If the clock goes back so far that the
// deadline is more than a period away, it rearms from now.

#ifndef DEJANET_CORE_LOOP_TIMER_QUEUE_H_
#define DEJANET_CORE_LOOP_TIMER_QUEUE_H_

#include <cstdint>
#include <optional>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/callback.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/loop/deadline_queue.h"

namespace dejanet {

// Never zero, and never used again by its queue.
enum class TimerId : uint64_t {};

// A small number that no other live timer of the queue has, for tables kept beside it.
constexpr uint32_t SlotOf(TimerId id) { return DeadlineQueue::SlotOf(static_cast<uint64_t>(id)); }

struct TimerMode {
  bool repeat = false;
  // Fires at the first poll. That is a one-shot's only firing.
  bool run_now = false;
  // Frees a one-shot once it has fired. Otherwise it stays, spent, until it is cancelled.
  bool autodelete = false;
};

class TimerQueue {
 public:
  struct Firing {
    TimerId id{};
    Callback callback;
    // The slot of a timer that will fire shortly, for prefetching tables kept beside a large queue.
    std::optional<uint32_t> successor;
  };

  explicit TimerQueue(Allocator& allocator);

  Result<TimerId> Add(Duration period, TimerMode mode, Callback callback = {});
  // False if the timer is already gone.
  bool Cancel(TimerId id);
  void Clear();
  bool Contains(TimerId id) const;
  size_t size() const { return size_; }

  // When the next poll has work: Time::min() while a timer waits to be armed.
  Time NextDeadline() const { return waiting_.empty() ? deadlines_.earliest() : Time::min(); }

  // Calls `fire(const Firing&)` once for each due timer, in deadline order with ties in order of
  // creation. `fire` may cancel any timer; those it adds wait for the next poll.
  template <class Fire>
  void Poll(Time now, Fire fire) {
    if (now < last_poll_ || !waiting_.empty()) Arm(now);
    last_poll_ = now;
    while (deadlines_.earliest() <= now) fire(TakeEarliest(now));
  }

  void Encode(StateEncoder& out) const;

 private:
  enum class Stage : uint8_t { kFree, kUnarmed, kArmed, kOverdue, kSpent };
  struct Timer {
    Callback callback;
    Duration period{};
    TimerId id{};
    Time overdue_deadline{};
    uint32_t link = 0;  // The next free slot, or this timer's place in waiting_.
    TimerMode mode;
    Stage stage = Stage::kFree;
  };
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  void Arm(Time now);
  Firing TakeEarliest(Time now);
  void Defer(uint32_t slot, Time deadline);
  void Wait(Timer& timer, Stage stage);
  void Free(Timer& timer);

  DeadlineQueue deadlines_;
  Vector<uint32_t> waiting_;  // Slots that enter the queue at the next poll.
  Time last_poll_ = Time::min();
  Vector<Timer> timers_;
  uint64_t created_ = 0;
  uint32_t first_free_ = kNoSlot;
  uint32_t size_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_TIMER_QUEUE_H_
