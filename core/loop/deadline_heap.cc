#include "core/loop/deadline_heap.h"

namespace dejanet {
namespace {

constexpr size_t kChildren = 4;

// Without a branch: which child is earliest is a coin toss that no predictor can learn.
bool Before(const DeadlineHeap::Entry& a, const DeadlineHeap::Entry& b) {
  return Nanos(a.deadline) - static_cast<int64_t>(a.ticket < b.ticket) < Nanos(b.deadline);
}

}  // namespace

bool DeadlineHeap::ReserveSlots(size_t count) {
  if (count > kMaxSlots || !entries_.Reserve(count) || !positions_.Reserve(count)) return false;
  while (positions_.size() < count) (void)positions_.PushBack(0);
  return true;
}

void DeadlineHeap::Push(Entry entry) {
  DEJANET_CHECK(entries_.PushBack(entry));
  SiftUp(entries_.size() - 1, entry);
}

void DeadlineHeap::Remove(uint32_t slot) {
  const Entry last = entries_.back();
  entries_.PopBack();
  if (positions_[slot] < entries_.size()) Settle(positions_[slot], last);
}

void DeadlineHeap::Settle(size_t hole, Entry entry) {
  if (hole > 0 && Before(entry, entries_[(hole - 1) / kChildren])) return SiftUp(hole, entry);
  SiftDown(hole, entry);
}

void DeadlineHeap::SiftUp(size_t hole, Entry entry) {
  while (hole > 0) {
    const size_t parent = (hole - 1) / kChildren;
    if (!Before(entry, entries_[parent])) break;
    Place(hole, entries_[parent]);
    hole = parent;
  }
  Place(hole, entry);
}

void DeadlineHeap::SiftDown(size_t hole, Entry entry) {
  const Entry* const entries = entries_.begin();
  const size_t size = entries_.size();
  for (size_t first = hole * kChildren + 1; first < size; first = hole * kChildren + 1) {
    size_t best = first;
    if (first + kChildren <= size) {
      const size_t left = first + static_cast<size_t>(Before(entries[first + 1], entries[first]));
      const size_t right =
          first + 2 + static_cast<size_t>(Before(entries[first + 3], entries[first + 2]));
      best = left + (right - left) * static_cast<size_t>(Before(entries[right], entries[left]));
    } else {
      for (size_t child = first + 1; child < size; ++child) {
        if (Before(entries[child], entries[best])) best = child;
      }
    }
    if (!Before(entries[best], entry)) break;
    Place(hole, entries[best]);
    hole = best;
  }
  Place(hole, entry);
}

void DeadlineHeap::Place(size_t position, Entry entry) {
  entries_[position] = entry;
  positions_[SlotOf(entry.ticket)] = static_cast<uint32_t>(position);
}

}  // namespace dejanet
