// A page of random code with loops and calls in it, and the memory around it.

#ifndef DEJANET_TESTS_PROPERTY_MCU_RANDOM_PROGRAM_H_
#define DEJANET_TESTS_PROPERTY_MCU_RANDOM_PROGRAM_H_

#include <cstdint>
#include <random>
#include <vector>

#include "dejanet/hw_models/cpu/isa.h"
#include "dejanet/hw_models/cpu/memory.h"

namespace dejanet::hw {

// All of it is RAM. It lies low, so that a small number or the sum of two is an address.
inline constexpr Range kData = {0, 2 * kPageSize};
inline constexpr uint32_t kCode = 2 * kPageSize;  // Arm's vector table comes first.
// Has the same code, outside Contents::code, as if the firmware had copied it there.
inline constexpr uint32_t kCopiedCode = 3 * kPageSize;
inline constexpr Range kLowMemory = {0, 4 * kPageSize};
// No memory is here, so a peripheral may be.
inline constexpr Range kGap = {kLowMemory.size, kPageSize};

struct Program {
  Contents contents;
  uint32_t handler = 0;          // Returns from an interrupt.
  std::vector<uint32_t> starts;  // Of instructions.
};

Program RandomProgram(Isa isa, std::mt19937& random);

}  // namespace dejanet::hw

#endif  // DEJANET_TESTS_PROPERTY_MCU_RANDOM_PROGRAM_H_
