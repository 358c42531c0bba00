// Allocators that keep related blocks together in memory, for the sake of the cache.

#ifndef DEJANET_SIM_MEMORY_POOL_H_
#define DEJANET_SIM_MEMORY_POOL_H_

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "dejanet/core/base/allocator.h"

namespace dejanet {

// Whether the program has AddressSanitizer, which guards only blocks from the heap.
bool HeapIsGuarded();

// A run's small blocks, grouped by size, so that blocks allocated together are neighbours.
// Aligns as malloc() does. It keeps what is freed until it is destroyed.
class MemoryPool final : public Allocator {
 public:
  void* Allocate(size_t size) override;
  void Free(void* block, size_t size) override;

 private:
  static constexpr size_t kStep = alignof(std::max_align_t);
  static constexpr size_t kLargest = 1024;

  struct FreeBlock {
    FreeBlock* next;
  };
  struct SizeClass {
    FreeBlock* first_free = nullptr;
    size_t count = 0;  // Free or not.
  };

  static size_t StepsFor(size_t size) { return size == 0 ? 1 : (size + kStep - 1) / kStep; }
  void AddSlab(size_t steps);

  size_t pooled_below_ = HeapIsGuarded() ? 0 : kLargest + 1;
  std::array<SizeClass, kLargest / kStep + 1> classes_;
  std::vector<std::unique_ptr<char[]>> slabs_;
};

// Serves an object's small allocations from bytes inside it, so that all of it can be prefetched as
// one range. What does not fit there comes from another allocator.
class NearbyMemory final : public Allocator {
 public:
  // `bytes` must be aligned as malloc() aligns, and then so is every block.
  NearbyMemory(std::span<char> bytes, Allocator& overflow);

  void* Allocate(size_t size) override;
  void Free(void* block, size_t size) override;

  void Prefetch() const;
  size_t in_use() const { return arena_.used() + overflowed_; }

 private:
  ArenaAllocator arena_;
  Allocator* overflow_;
  const char* start_;
  size_t overflowed_ = 0;  // Bytes in use that came from `overflow_`.
  size_t reach_ = 0;       // No block has ended further from the start.
};

}  // namespace dejanet

#endif  // DEJANET_SIM_MEMORY_POOL_H_
