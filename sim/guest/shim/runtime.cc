// What the shim needs beneath it. It cannot use the guest's malloc, which it may have interrupted,
// and it does not load the C++ library into a guest that has none.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "dejanet/sim/guest/shim/kernel.h"
#include "dejanet/sim/guest/shim/link.h"

asm(R"(
  .pushsection .text
  .globl dejanet_system_call, dejanet_after_system_call
  .hidden dejanet_system_call, dejanet_after_system_call
dejanet_system_call:
  mov %rdi, %rax
  mov %rsi, %rdi
  mov %rdx, %rsi
  mov %rcx, %rdx
  mov %r8, %r10
  mov %r9, %r8
  mov 8(%rsp), %r9
  syscall
dejanet_after_system_call:
  ret
  .popsection
)");

namespace dejanet::shim {
namespace {

// It comes before each block. Sizes are powers of two.
struct alignas(std::max_align_t) Block {
  Block* next_free;
  size_t size_class;
};

constexpr size_t kChunk = 1 << 20;

std::array<Block*, 64> free_blocks;
char* unused = nullptr;
size_t unused_size = 0;

[[noreturn]] void OutOfMemory() { GiveUp("left the shim no memory"); }

void* Allocate(size_t size) {
  const size_t size_class = std::bit_width(size + sizeof(Block) - 1);
  if (Block*& first = free_blocks[size_class]; first != nullptr) {
    return std::exchange(first, first->next_free) + 1;
  }
  size = size_t{1} << size_class;
  if (size > unused_size) {
    unused_size = std::max(size, kChunk);
    const Word address = Kernel(SYS_mmap, nullptr, unused_size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0) OutOfMemory();
    unused = Argument{address};
  }
  unused_size -= size;
  return new (std::exchange(unused, unused + size)) Block{nullptr, size_class} + 1;
}

void Free(void* memory) {
  if (memory == nullptr) return;
  Block* block = static_cast<Block*>(memory) - 1;
  block->next_free = std::exchange(free_blocks[block->size_class], block);
}

}  // namespace
}  // namespace dejanet::shim

void* operator new(size_t size) { return dejanet::shim::Allocate(size); }
void operator delete(void* memory) noexcept { dejanet::shim::Free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { dejanet::shim::Free(memory); }

namespace std {
void __throw_bad_alloc() { dejanet::shim::OutOfMemory(); }
void __throw_bad_array_new_length() { dejanet::shim::OutOfMemory(); }
void __throw_length_error(const char* /*what*/) { dejanet::shim::OutOfMemory(); }
bool _Sp_make_shared_tag::_S_eq(const type_info& /*type*/) noexcept { return false; }
}  // namespace std
