#include "dejanet/core/base/allocator.h"

#include <cstdint>

#include "dejanet/core/base/check.h"

namespace dejanet {

ArenaAllocator::ArenaAllocator(std::span<char> memory) {
  DEJANET_CHECK(reinterpret_cast<uintptr_t>(memory.data()) % kAlignment == 0);
  const size_t size = memory.size() / sizeof(Gap) * sizeof(Gap);
  if (size > 0) gaps_ = new (memory.data()) Gap{nullptr, size};
}

// Whole multiples of a Gap, so that any remainder can describe itself.
size_t ArenaAllocator::RoundUp(size_t size) {
  return size == 0 ? sizeof(Gap) : (size + sizeof(Gap) - 1) / sizeof(Gap) * sizeof(Gap);
}

void* ArenaAllocator::Allocate(size_t size) {
  if (size > SIZE_MAX - sizeof(Gap)) return nullptr;
  size = RoundUp(size);
  for (Gap** link = &gaps_; *link != nullptr; link = &(*link)->next) {
    Gap* gap = *link;
    if (gap->size < size) continue;
    char* block = reinterpret_cast<char*>(gap);
    *link = gap->size == size ? gap->next : new (block + size) Gap{gap->next, gap->size - size};
    used_ += size;
    if (used_ > peak_) peak_ = used_;
    return block;
  }
  return nullptr;
}

void ArenaAllocator::Free(void* block, size_t size) {
  size = RoundUp(size);
  used_ -= size;
  Gap* previous = nullptr;
  Gap** link = &gaps_;
  while (*link != nullptr && *link < block) {
    previous = *link;
    link = &previous->next;
  }
  *link = new (block) Gap{*link, size};
  MergeWithNext(*link);
  if (previous != nullptr) MergeWithNext(previous);
}

void ArenaAllocator::MergeWithNext(Gap* gap) {
  const Gap* next = gap->next;
  if (next == nullptr) return;
  if (reinterpret_cast<char*>(gap) + gap->size != reinterpret_cast<const char*>(next)) return;
  gap->size += next->size;
  gap->next = next->next;
}

}  // namespace dejanet
