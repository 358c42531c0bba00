#include "dejanet/sim/guest/shim/state.h"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

#include "dejanet/sim/guest/shim/call.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {

extern "C" char dejanet_state[];
extern "C" char dejanet_heap[];

namespace {

using guest::kMailboxDescriptor;
using guest::kStateOffset;
using guest::kStateSize;

// It comes before each block. Sizes are powers of two.
struct alignas(std::max_align_t) Block {
  Block* next_free;
  size_t size_class;
};

constexpr int kWritable = PROT_READ | PROT_WRITE;

std::array<Block*, 64> free_blocks;
char* unused = dejanet_heap;
bool shared = false;

void* Allocate(size_t size) {
  const size_t size_class = std::bit_width(size + sizeof(Block) - 1);
  if (Block*& first = free_blocks[size_class]; first != nullptr) {
    return std::exchange(first, first->next_free) + 1;
  }
  return new (Reserve(size_t{1} << size_class)) Block{nullptr, size_class} + 1;
}

void Free(void* memory) {
  if (memory == nullptr) return;
  Block* block = static_cast<Block*>(memory) - 1;
  block->next_free = std::exchange(free_blocks[block->size_class], block);
}

}  // namespace

void* Reserve(size_t size) {
  if (size > kStateSize - (unused - dejanet_state)) {
    GiveUp("needs over 256 MiB for its threads, pipes and sockets, the most that a guest may");
  }
  return std::exchange(unused, unused + size);
}

void ShareState() {
  if (std::exchange(shared, true)) return;
  // The stack is part of the state, so nothing may touch it between the copy and the mapping.
  Word result = SYS_pwrite64;
  Word first = kMailboxDescriptor;
  char* second = dejanet_state;
  Word third = unused - dejanet_state;
  asm volatile(R"(
    mov %[offset], %%r10
    syscall
    cmp %%rax, %%rdx
    jne 1f
    mov %%r10, %%r9
    mov %%rdi, %%r8
    mov %%rsi, %%rdi
    mov %[size], %%esi
    mov %[protection], %%edx
    mov %[flags], %%r10d
    mov %[mmap], %%eax
    syscall
  1:)"
               : "+a"(result), "+D"(first), "+S"(second), "+d"(third)
               : [offset] "i"(kStateOffset), [size] "i"(kStateSize), [protection] "i"(kWritable),
                 [flags] "i"(MAP_SHARED | MAP_FIXED), [mmap] "i"(SYS_mmap)
               : "rcx", "r8", "r9", "r10", "r11", "memory", "cc");
  if (result != ToWord(+dejanet_state)) GiveUp("cannot start a process: the host is out of memory");
}

void JoinState(bool (*is_alone)()) {
  Real(SYS_mmap, +dejanet_state, kStateSize, kWritable, MAP_SHARED | MAP_FIXED, kMailboxDescriptor,
       kStateOffset);
  if (!is_alone()) return;
  // As after a wrapper script. With a state of its own it can be copied again.
  const Word used = unused - dejanet_state;
  Real(SYS_mmap, +dejanet_state, kStateSize, kWritable, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
       -1);
  Real(SYS_pread64, kMailboxDescriptor, +dejanet_state, used, kStateOffset);
  shared = false;
}

bool IsStateShared() { return shared; }

}  // namespace dejanet::shim

void* operator new(size_t size) { return dejanet::shim::Allocate(size); }
void operator delete(void* memory) noexcept { dejanet::shim::Free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { dejanet::shim::Free(memory); }
