// What the freestanding code needs from a platform that has a C library.

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <new>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/check.h"

namespace dejanet {
namespace {

constexpr size_t kHugePage = 2 << 20;

class HeapAllocator final : public Allocator {
 public:
  void* Allocate(size_t size) override {
    void* block = TryAllocate(size);
    // A program that deals with a lack of memory in one place hears of it, as it does from `new`.
    if (block == nullptr && std::get_new_handler() != nullptr) std::get_new_handler()();
    return block;
  }
  void Free(void* block, size_t /*size*/) override { std::free(block); }

 private:
  static void* TryAllocate(size_t size) {
    if (size < kHugePage * 2) return std::malloc(size);
    // A table this large is otherwise slowed more by address translation than by the cache.
    void* block = nullptr;
    if (posix_memalign(&block, kHugePage, size) == 0) madvise(block, size, MADV_HUGEPAGE);
    return block;
  }
};

constinit HeapAllocator heap;

}  // namespace

Allocator& Heap() { return heap; }

void CheckFailed(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace dejanet
