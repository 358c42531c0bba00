// What compiled code calls even when it is freestanding. Each is weak, so an image can bring its
// own.

#include <cstddef>
#include <cstdint>

#include "dejanet/hw_models/firmware/runtime/runtime.h"

// The linker's names are given apart, which keeps them clear of the compiler's built-ins.
#define DEJANET_SUPPLY(symbol, ...) \
  __VA_ARGS__ asm(symbol);          \
  [[gnu::weak]] __VA_ARGS__

namespace dejanet::runtime {
namespace {

using Word [[gnu::may_alias]] = uint32_t;

bool IsAligned(const void* address) { return reinterpret_cast<uintptr_t>(address) % 4 == 0; }

template <class T, class Change>
T Atomically(T* object, Change change) {
  const uint32_t were_on = DisableInterrupts();
  const T old = *object;
  *object = change(old);
  RestoreInterrupts(were_on);
  return old;
}

}  // namespace

DEJANET_SUPPLY("memcpy", void* Copy(uint8_t* to, const uint8_t* from, size_t size)) {
  uint8_t* next = to;
  if (IsAligned(to) && IsAligned(from)) {
    for (; size >= 4; size -= 4, next += 4, from += 4) {
      *reinterpret_cast<Word*>(next) = *reinterpret_cast<const Word*>(from);
    }
  }
  for (const uint8_t* end = from + size; from != end;) *next++ = *from++;
  return to;
}

DEJANET_SUPPLY("memmove", void* Move(uint8_t* to, const uint8_t* from, size_t size)) {
  if (to <= from) return Copy(to, from, size);
  while (size-- > 0) to[size] = from[size];
  return to;
}

DEJANET_SUPPLY("memset", void* Fill(uint8_t* to, int value, size_t size)) {
  uint8_t* next = to;
  const uint32_t word = static_cast<uint8_t>(value) * 0x01010101U;
  if (IsAligned(to)) {
    for (; size >= 4; size -= 4, next += 4) *reinterpret_cast<Word*>(next) = word;
  }
  while (size-- > 0) *next++ = value;
  return to;
}

DEJANET_SUPPLY("memcmp", int Compare(const uint8_t* a, const uint8_t* b, size_t size)) {
  for (size_t i = 0; i < size; ++i) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}

DEJANET_SUPPLY("memchr", const void* Find(const uint8_t* bytes, int value, size_t size)) {
  for (const uint8_t* end = bytes + size; bytes != end; ++bytes) {
    if (*bytes == static_cast<uint8_t>(value)) return bytes;
  }
  return nullptr;
}

DEJANET_SUPPLY("strlen", size_t Length(const char* text)) {
  size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

DEJANET_SUPPLY("abort", void Abort()) { __builtin_trap(); }
DEJANET_SUPPLY("__cxa_pure_virtual", void PureVirtual()) { __builtin_trap(); }

// Virtual destructors name operator delete, but nothing comes from operator new.
DEJANET_SUPPLY("_ZdlPv", void Delete()) { __builtin_trap(); }
DEJANET_SUPPLY("_ZdlPvj", void DeleteSized()) { __builtin_trap(); }

// The standard library's headers call these in place of throwing.
DEJANET_SUPPLY("_ZSt20__throw_length_errorPKc", void LengthError()) { __builtin_trap(); }
DEJANET_SUPPLY("_ZSt20__throw_out_of_rangePKc", void OutOfRange()) { __builtin_trap(); }
DEJANET_SUPPLY("_ZSt24__throw_out_of_range_fmtPKcz", void OutOfRangeAt()) { __builtin_trap(); }

// Static objects are never destroyed.
DEJANET_SUPPLY("__cxa_atexit", int AtExit()) { return 0; }
DEJANET_SUPPLY("__aeabi_atexit", int ArmAtExit()) { return 0; }
DEJANET_SUPPLY("__dso_handle", void ImageHandle()) {}

// Cortex-M0 has no atomic instructions, and RV32 has them only for words.
#define DEJANET_SUPPLY_ATOMIC(operation, bytes, Type, Name, result)                      \
  DEJANET_SUPPLY("__atomic_" operation "_" bytes, Type Name(Type* object, Type value)) { \
    return Atomically(object, [=]([[maybe_unused]] Type old) { return result; });        \
  }
#define DEJANET_SUPPLY_ATOMICS(bytes, Type)                                                \
  DEJANET_SUPPLY_ATOMIC("exchange", bytes, Type, Exchange, value)                          \
  DEJANET_SUPPLY_ATOMIC("fetch_add", bytes, Type, FetchAdd, old + value)                   \
  DEJANET_SUPPLY_ATOMIC("fetch_sub", bytes, Type, FetchSub, old - value)                   \
  DEJANET_SUPPLY_ATOMIC("fetch_or", bytes, Type, FetchOr, old | value)                     \
  DEJANET_SUPPLY_ATOMIC("fetch_and", bytes, Type, FetchAnd, old& value)                    \
  DEJANET_SUPPLY("__atomic_compare_exchange_" bytes,                                       \
                 bool CompareExchange(Type* object, Type* expected, Type value)) {         \
    const Type wanted = *expected;                                                         \
    *expected = Atomically(object, [=](Type old) { return old == wanted ? value : old; }); \
    return *expected == wanted;                                                            \
  }

DEJANET_SUPPLY_ATOMICS("1", uint8_t)
DEJANET_SUPPLY_ATOMICS("2", uint16_t)
DEJANET_SUPPLY_ATOMICS("4", uint32_t)

}  // namespace dejanet::runtime
