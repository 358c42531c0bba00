#include "sim/nearby_memory.h"

#include <algorithm>
#include <cstdint>

#include "core/base/prefetch.h"

// Null unless the program has AddressSanitizer, which guards only blocks from the heap.
extern "C" [[gnu::weak]] void __asan_init();  // NOLINT(*-reserved-identifier,*-naming,cert-dcl*)

namespace dejanet {

NearbyMemory::NearbyMemory(std::span<char> bytes)
    : arena_(&__asan_init == nullptr ? bytes : bytes.first(0)), start_(bytes.data()) {}

void* NearbyMemory::Allocate(size_t size) {
  auto* block = static_cast<char*>(arena_.Allocate(size));
  if (block == nullptr) return Heap().Allocate(size);
  reach_ = std::max(reach_, block - start_ + std::max<size_t>(size, 1));
  return block;
}

void NearbyMemory::Free(void* block, size_t size) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start_);
  offset < reach_ ? arena_.Free(block, size) : Heap().Free(block, size);
}

// The arena describes its last gap in the bytes after the last block.
void NearbyMemory::Prefetch() const { PrefetchBytes(start_, reach_ + 4 * sizeof(void*)); }

}  // namespace dejanet
