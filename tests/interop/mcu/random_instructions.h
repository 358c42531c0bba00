// Draws encodings, defined or not, but none whose effect the architecture leaves open, and values
// to run them on. Instructions that need a system around them are left to the whole images.

#ifndef DEJANET_TESTS_INTEROP_MCU_RANDOM_INSTRUCTIONS_H_
#define DEJANET_TESTS_INTEROP_MCU_RANDOM_INSTRUCTIONS_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "dejanet/hw_models/cpu/isa.h"

namespace dejanet::hw {

// One instruction, or an IT block.
struct Case {
  std::vector<uint8_t> code;
  int instructions = 0;
  // Fixed point always converts to the nearest, but Unicorn heeds FPSCR's rounding mode.
  bool needs_nearest = false;
  std::string text;
};

Case RandomCase(Isa isa, std::mt19937& random);

// For a general register. Half are addresses in the first page.
uint32_t RandomValue(std::mt19937& random);
// For two floating-point registers: two singles, or a double.
uint64_t RandomFloatPair(Isa isa, std::mt19937& random);

}  // namespace dejanet::hw

#endif  // DEJANET_TESTS_INTEROP_MCU_RANDOM_INSTRUCTIONS_H_
