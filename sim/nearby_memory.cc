#include "sim/nearby_memory.h"

#include <algorithm>
#include <cstdint>

#include "core/base/prefetch.h"
#include "sim/memory_pool.h"

namespace dejanet {

NearbyMemory::NearbyMemory(std::span<char> bytes, Allocator& overflow)
    : arena_(HeapIsGuarded() ? bytes.first(0) : bytes),
      overflow_(&overflow),
      start_(bytes.data()) {}

void* NearbyMemory::Allocate(size_t size) {
  auto* block = static_cast<char*>(arena_.Allocate(size));
  if (block == nullptr) return overflow_->Allocate(size);
  reach_ = std::max(reach_, block - start_ + std::max<size_t>(size, 1));
  return block;
}

void NearbyMemory::Free(void* block, size_t size) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start_);
  offset < reach_ ? arena_.Free(block, size) : overflow_->Free(block, size);
}

// The arena describes its last gap in the bytes after the last block.
void NearbyMemory::Prefetch() const { PrefetchBytes(start_, reach_ + 4 * sizeof(void*)); }

}  // namespace dejanet
