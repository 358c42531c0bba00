// Serves an object's small allocations from bytes inside it, so that all of it can be prefetched as
// one range. What does not fit there comes from another allocator.

#ifndef DEJANET_SIM_NEARBY_MEMORY_H_
#define DEJANET_SIM_NEARBY_MEMORY_H_

#include <cstddef>
#include <span>

#include "core/base/allocator.h"

namespace dejanet {

class NearbyMemory final : public Allocator {
 public:
  // `bytes` must be aligned as malloc() aligns, and then so is every block.
  NearbyMemory(std::span<char> bytes, Allocator& overflow);

  void* Allocate(size_t size) override;
  void Free(void* block, size_t size) override;

  void Prefetch() const;

 private:
  ArenaAllocator arena_;
  Allocator* overflow_;
  const char* start_;
  size_t reach_ = 0;  // No block has ended further from the start.
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NEARBY_MEMORY_H_
