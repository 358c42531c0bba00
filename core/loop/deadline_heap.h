// A priority queue of deadlines that can also remove any entry. The loop's timers and the
// simulator's scheduler both run on it.

#ifndef DEJANET_CORE_LOOP_DEADLINE_HEAP_H_
#define DEJANET_CORE_LOOP_DEADLINE_HEAP_H_

#include <cstddef>
#include <cstdint>

#include "core/base/allocator.h"
#include "core/base/time.h"
#include "core/base/vector.h"

namespace dejanet {

class DeadlineHeap {
 public:
  static constexpr int kSlotBits = 24;
  static constexpr uint32_t kMaxSlots = uint32_t{1} << kSlotBits;

  // A ticket packs the order that breaks ties above the slot that names the entry.
  static constexpr uint64_t Ticket(uint64_t order, uint32_t slot) {
    return order << kSlotBits | slot;
  }
  static constexpr uint32_t SlotOf(uint64_t ticket) {
    return static_cast<uint32_t>(ticket) & (kMaxSlots - 1);
  }

  // The deadline must be later than Time::min().
  struct Entry {
    Time deadline;
    uint64_t ticket;
  };

  explicit DeadlineHeap(Allocator& allocator) : entries_(allocator), positions_(allocator) {}

  // Makes room for slots 0 to count - 1, after which nothing else can fail.
  [[nodiscard]] bool ReserveSlots(size_t count);

  bool empty() const { return entries_.empty(); }
  Time earliest() const { return entries_.empty() ? kNever : entries_[0].deadline; }
  const Entry& top() const { return entries_[0]; }
  Time DeadlineOf(uint32_t slot) const { return entries_[positions_[slot]].deadline; }

  void Push(Entry entry);
  // Replaces the entry that has the same slot.
  void Update(Entry entry) { Settle(positions_[SlotOf(entry.ticket)], entry); }
  void Remove(uint32_t slot);
  void PostponeTop(Time deadline) { SiftDown(0, {deadline, entries_[0].ticket}); }

 private:
  void Settle(size_t hole, Entry entry);
  void SiftUp(size_t hole, Entry entry);
  void SiftDown(size_t hole, Entry entry);
  void Place(size_t position, Entry entry);

  Vector<Entry> entries_;       // A 4-ary heap.
  Vector<uint32_t> positions_;  // By slot.
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_DEADLINE_HEAP_H_
