// What the compiler and the C++ library's headers need beneath them. The shim has no C library,
// since it shares its thread pointer with a program that may have any, or none.

#include <memory>
#include <string>

#include "dejanet/sim/guest/shim/link.h"

asm(R"(
  .pushsection .text
  .globl memcpy, memmove, memset, memcmp, bcmp, memchr, strlen
memmove:
  mov %rdi, %rax
  sub %rsi, %rax
  cmp %rdx, %rax
  jae memcpy
1:
  movzbl -1(%rsi,%rdx), %eax
  mov %al, -1(%rdi,%rdx)
  dec %rdx
  jnz 1b
  mov %rdi, %rax
  ret
memcpy:
  mov %rdi, %rax
  mov %rdx, %rcx
  rep movsb
  ret
memset:
  mov %rdi, %r8
  mov %esi, %eax
  mov %rdx, %rcx
  rep stosb
  mov %r8, %rax
  ret
bcmp:
memcmp:
  xor %eax, %eax
  xor %ecx, %ecx
1:
  cmp %rdx, %rcx
  je 2f
  movzbl (%rdi,%rcx), %eax
  movzbl (%rsi,%rcx), %r8d
  inc %rcx
  sub %r8d, %eax
  jz 1b
2:
  ret
memchr:
  lea -1(%rdi), %rax
1:
  inc %rax
  sub $1, %rdx
  jc 2f
  cmp %sil, (%rax)
  jne 1b
  ret
2:
  xor %eax, %eax
  ret
strlen:
  mov $-1, %rax
1:
  inc %rax
  cmpb $0, (%rdi,%rax)
  jne 1b
  ret
  .popsection
)");

namespace {

[[noreturn]] void Overflow() { dejanet::shim::GiveUp("passed the shim a size that is too large"); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, cert-dcl58-cpp)
extern "C" {
char __libc_single_threaded = 1;
void __cxa_pure_virtual() { __builtin_trap(); }
}

namespace std {
void __throw_bad_alloc() { Overflow(); }
void __throw_bad_array_new_length() { Overflow(); }
void __throw_length_error(const char* /*what*/) { Overflow(); }
void __throw_logic_error(const char* /*what*/) { __builtin_trap(); }
void __throw_out_of_range_fmt(const char* /*format*/, ...) { __builtin_trap(); }
bool _Sp_make_shared_tag::_S_eq(const type_info& /*type*/) noexcept { return false; }
}  // namespace std
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, cert-dcl58-cpp)

// Since version 13, libstdc++'s headers leave a part of it to the library, which uses exceptions.
template class std::basic_string<char>;
