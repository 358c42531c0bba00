// Ordinary compiled code: wide arithmetic, soft floating point, switches, recursion, atomics, and
// code that runs from RAM and is rewritten there.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

namespace {

volatile uint32_t seed = 12345;

uint32_t Random() {
  seed = seed * 1664525 + 1013904223;
  return seed ^ seed >> 15;
}

uint32_t Mix(uint32_t kind, uint32_t x, uint32_t y) {
  const auto wide = static_cast<int64_t>(uint64_t{x} << 31 | y);
  // clang-format off
  switch (kind % 10) {
    case 0: return x / (y >> 20 | 1);
    case 1: return static_cast<int32_t>(x) % static_cast<int32_t>(y >> 9 | 1);
    case 2: return wide / (y >> 4 | 1) >> 3;
    case 3: return static_cast<uint64_t>(wide) * y >> 29;
    case 4: return wide >> y % 64;
    case 5: return __builtin_clz(x | 1) + __builtin_popcount(y) + __builtin_bswap32(x);
    case 6: return static_cast<int8_t>(x) * static_cast<int16_t>(y);
    case 7: return static_cast<uint32_t>(x / 7.25 + y % 1000 * 0.5);
    case 8: return std::clamp<int32_t>(static_cast<int32_t>(x) >> 20, -128, 127);
    default: return x > y ? x - y : ~x;
  }
  // clang-format on
}

uint32_t Fibonacci(uint32_t n) { return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2); }

[[gnu::section(".ramfunc"), gnu::noinline]] uint32_t InRam(uint32_t x) { return 3 * x + seed; }

alignas(4) volatile uint16_t written_code[4];

// Writes "return value;" and calls it.
uint32_t RunWrittenCode(uint16_t value) {
#ifdef __riscv
  written_code[0] = 0x4501 | value << 2;
  written_code[1] = 0x8082;
  asm volatile("fence.i" ::: "memory");
  const uintptr_t thumb = 0;
#else
  written_code[0] = 0x2000 | value;
  written_code[1] = 0x4770;
  asm volatile("isb" ::: "memory");
  const uintptr_t thumb = 1;
#endif
  return reinterpret_cast<uint32_t (*)()>(reinterpret_cast<uintptr_t>(written_code) | thumb)();
}

}  // namespace

int main() {
  uint32_t hash = 0;
  for (uint32_t i = 0; i < 2000; ++i) {
    const uint32_t x = Random();
    hash = hash * 31 + Mix(i, x, Random());
  }
  Show("arithmetic", hash);

  std::array<uint32_t, 100> numbers{};
  for (uint32_t& number : numbers) number = Random();
  std::sort(numbers.begin(), numbers.end());
  std::memmove(reinterpret_cast<char*>(numbers.data()) + 3, numbers.data(), 301);
  Show("sorted", numbers[17] ^ numbers[99]);
  Show("fibonacci", Fibonacci(seed % 2 + 15));

  std::atomic<uint32_t> shared = 5;
  uint32_t expected = shared.fetch_add(Random());
  Show("stale", shared.compare_exchange_strong(expected, 1));
  Show("fresh", shared.compare_exchange_strong(expected, 9));
  Show("atomic", shared.fetch_or(0x30) + shared.exchange(2));

  uint32_t (*volatile in_ram)(uint32_t) = InRam;
  Show("in RAM", in_ram(7));
  for (uint16_t value = 1; value < 4; ++value) Show("written", RunWrittenCode(value));
  Semihost(4, "semihosting\n");
  return 42;
}
