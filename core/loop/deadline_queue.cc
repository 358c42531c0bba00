#include "dejanet/core/loop/deadline_queue.h"

#include <algorithm>

namespace dejanet {

bool DeadlineQueue::Grow(size_t count) {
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
