#include "dejanet/sim/memory_pool.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include "dejanet/sim/prefetch.h"

extern "C" [[gnu::weak]] void __asan_init();  // NOLINT(*-reserved-identifier,*-naming,cert-dcl*)

namespace dejanet {

bool HeapIsGuarded() { return &__asan_init != nullptr; }

void* MemoryPool::Allocate(size_t size) {
  if (size >= pooled_below_) return Heap().Allocate(size);
  FreeBlock*& first = classes_[StepsFor(size)].first_free;
  if (first == nullptr) AddSlab(StepsFor(size));
  FreeBlock* block = std::exchange(first, first->next);
  PrefetchBytes(first, std::min<size_t>(size, 128));
  return block;
}

void MemoryPool::Free(void* block, size_t size) {
  if (size >= pooled_below_) return Heap().Free(block, size);
  FreeBlock*& first = classes_[StepsFor(size)].first_free;
  first = new (block) FreeBlock{first};
}

// Slabs start small, since most runs are.
[[gnu::noinline]] void MemoryPool::AddSlab(size_t steps) {
  constexpr size_t kLargestSlab = 64 << 10;
  const size_t size = steps * kStep;
  const size_t count = std::clamp<size_t>(classes_[steps].count, 4, kLargestSlab / size);
  char* slab = slabs_.emplace_back(std::make_unique_for_overwrite<char[]>(count * size)).get();
  classes_[steps].count += count;
  for (size_t i = count; i-- > 0;) Free(slab + i * size, size);
}

NearbyMemory::NearbyMemory(std::span<char> bytes, Allocator& overflow)
    : arena_(HeapIsGuarded() ? bytes.first(0) : bytes),
      overflow_(&overflow),
      start_(bytes.data()) {}

void* NearbyMemory::Allocate(size_t size) {
  auto* block = static_cast<char*>(arena_.Allocate(size));
  if (block == nullptr) {
    overflowed_ += size;
    return overflow_->Allocate(size);
  }
  reach_ = std::max(reach_, block - start_ + std::max<size_t>(size, 1));
  return block;
}

void NearbyMemory::Free(void* block, size_t size) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start_);
  if (offset < reach_) return arena_.Free(block, size);
  overflowed_ -= size;
  overflow_->Free(block, size);
}

// The arena describes its last gap in the bytes after the last block.
void NearbyMemory::Prefetch() const { PrefetchBytes(start_, reach_ + 4 * sizeof(void*)); }

}  // namespace dejanet
