// What the freestanding code needs from a platform that has a C library.

#include <cstdio>
#include <cstdlib>

#include "core/base/allocator.h"
#include "core/base/check.h"

namespace dejanet {
namespace {

class HeapAllocator final : public Allocator {
 public:
  void* Allocate(size_t size) override { return std::malloc(size); }
  void Free(void* block, size_t /*size*/) override { std::free(block); }
};

constinit HeapAllocator heap;

}  // namespace

Allocator& Heap() { return heap; }

void CheckFailed(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace dejanet
