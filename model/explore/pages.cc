#include "dejanet/model/explore/pages.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace dejanet::explore {
namespace {

class PageResource final : public std::pmr::memory_resource {
  void* do_allocate(size_t size, size_t /*alignment*/) override {
    size = Rounded(size);
    const size_t slack = size >= kHugePage ? kHugePage : 0;
    void* const mapped =
        mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    if (slack == 0) return mapped;
    const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
    char* const start = static_cast<char*>(mapped) + lead;
    if (lead != 0) munmap(mapped, lead);
    munmap(start + size, slack - lead);
    madvise(start, size, MADV_HUGEPAGE);
    return start;
  }
  void do_deallocate(void* start, size_t size, size_t /*alignment*/) override {
    munmap(start, Rounded(size));
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  static size_t Rounded(size_t size) { return size < kHugePage ? size : size + -size % kHugePage; }
};

}  // namespace

std::pmr::memory_resource& Pages() {
  static PageResource pages;
  return pages;
}

}  // namespace dejanet::explore
