// A priority queue of deadlines that can also remove any entry. The loop's timers and the
// simulator's scheduler both run on it.

#ifndef DEJANET_CORE_LOOP_DEADLINE_QUEUE_H_
#define DEJANET_CORE_LOOP_DEADLINE_QUEUE_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/prefetch.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"

namespace dejanet {

class DeadlineQueue {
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

  explicit DeadlineQueue(Allocator& allocator) : tree_(allocator) {}

  // Makes room for slots 0 to count - 1, after which nothing else can fail.
  [[nodiscard]] bool ReserveSlots(size_t count) { return count <= slots() || Grow(count); }

  bool empty() const { return tree_.empty() || top().ticket == kVacant.ticket; }
  Time earliest() const { return tree_.empty() ? kNever : top().deadline; }
  const Entry& top() const { return tree_[1]; }
  Time DeadlineOf(uint32_t slot) const { return tree_[slots() + slot].deadline; }

  // Replaces any entry that has the same slot.
  void Set(Entry entry) { Replay(SlotOf(entry.ticket), entry); }
  void Remove(uint32_t slot) { Replay(slot, kVacant); }
  void PostponeTop(Time deadline) { Set({deadline, top().ticket}); }

  // For a queue too large for the processor's cache. After `slot` has changed, names the slot that
  // has moved up to be one of the next few, and starts to fetch its part of the queue.
  std::optional<uint32_t> PrefetchSuccessor(uint32_t slot) const {
    if (slots() < kSlotsInCache) return std::nullopt;
    const size_t leaf = slots() + slot;
    const uint64_t ticket = tree_[leaf >> (std::bit_width(leaf) - kLookaheadDepth)].ticket;
    if (ticket == kVacant.ticket) return std::nullopt;
    Prefetch(SlotOf(ticket));
    return SlotOf(ticket);
  }
  void Prefetch(uint32_t slot) const {
    if (slot >= slots()) return;
    for (size_t node = slots() + slot; node >= kSlotsInCache; node /= 2) {
      PrefetchBytes(&tree_[node], 1);
    }
  }

 private:
  static constexpr Entry kVacant{kNever, UINT64_MAX};
  static constexpr size_t kSlotsInCache = 8192;
  static constexpr int kLookaheadDepth = 5;

  size_t slots() const { return tree_.size() / 2; }
  bool Grow(size_t count);

  // Sets a leaf and plays its matches again. Unlike a heap's sift, it knows every address from the
  // start and has no branch to mispredict, which makes it over twice as fast.
  void Replay(uint32_t slot, Entry entry) {
    Entry* const tree = tree_.begin();
    int64_t deadline = Nanos(entry.deadline);
    uint64_t ticket = entry.ticket;
    size_t node = slots() + slot;
    for (tree[node] = entry; node > 1; node /= 2) {
      const int64_t rival_deadline = Nanos(tree[node ^ 1].deadline);
      const uint64_t rival_ticket = tree[node ^ 1].ticket;
      const bool loses = rival_deadline - static_cast<int64_t>(rival_ticket < ticket) < deadline;
      deadline = rival_deadline < deadline ? rival_deadline : deadline;
      ticket = loses ? rival_ticket : ticket;
      tree[node / 2] = {Time(Duration(deadline)), ticket};
    }
  }

  // A tournament: the second half has a leaf for each slot, and node i holds the earlier of nodes
  // 2i and 2i + 1.
  Vector<Entry> tree_;
};

[[gnu::cold]] inline bool DeadlineQueue::Grow(size_t count) {
  if (count > kMaxSlots) return false;
  count = std::clamp<size_t>(2 * slots(), count, kMaxSlots);
  DeadlineQueue larger(tree_.allocator());
  if (!larger.tree_.Reserve(2 * count)) return false;
  while (larger.tree_.size() < 2 * count) (void)larger.tree_.PushBack(kVacant);
  for (size_t leaf = slots(); leaf < tree_.size(); ++leaf) {
    if (tree_[leaf].ticket != kVacant.ticket) larger.Set(tree_[leaf]);
  }
  tree_.swap(larger.tree_);
  return true;
}

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_DEADLINE_QUEUE_H_
