// Draws encodings, defined or not, but none whose effect the architecture leaves open. Instructions
// that need a system around them are left to the whole images.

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

}  // namespace dejanet::hw

#endif  // DEJANET_TESTS_INTEROP_MCU_RANDOM_INSTRUCTIONS_H_
