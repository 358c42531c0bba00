// A run's small blocks, kept together by size. Neighbours in the order of allocation are then
// neighbours in memory, and a block that is used again has been prefetched.

#ifndef DEJANET_SIM_MEMORY_POOL_H_
#define DEJANET_SIM_MEMORY_POOL_H_

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "core/base/allocator.h"

namespace dejanet {

// Whether the program has AddressSanitizer, which guards only blocks from the heap.
bool HeapIsGuarded();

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

}  // namespace dejanet

#endif  // DEJANET_SIM_MEMORY_POOL_H_
