#include "tests/interop/mcu/random_instructions.h"

#include <bit>
#include <span>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/cpu/memory.h"

namespace dejanet::hw {
namespace {

using Patterns = std::span<const std::string_view>;

// A dot is any bit. Four of a letter are a register from r0 to r12; those of one encoding differ
// if the letter is a capital. Left out are CBZ on ARMv6-M, signed stores and a Cortex-M3's DSP
// multiplies, which the CPUs lack but Unicorn runs.
constexpr std::string_view kNarrow[] = {
    "000.............", "001.............", "010000..........", "0100010.0.......",
    "010001100.......", "01001...........", "0101............", "011.............",
    "100.............", "1010............", "10110000........", "10110010........",
    "10111010........", "1011010.1.......", "10111100.......1", "1100........1...",
    "010001001....0..", "010001101....0..",
};
constexpr std::string_view kNarrowBranches[] = {
    "010001110....000", "010001111rrrr000", "10111101........",
    "11010...........", "110110..........", "1101110.........",
    "11100...........", "010001101rrrr111", "010001001rrrr111",
};
constexpr std::string_view kWide[] = {
    "1110101.....rrrr0...rrrr....rrrr", "11101010010.11110...rrrr....rrrr",
    "11101010011.11110...rrrr....rrrr", "111010100001rrrr0...1111....rrrr",
    "111010101001rrrr0...1111....rrrr", "111010110001rrrr0...1111....rrrr",
    "111010111011rrrr0...1111....rrrr", "11110.0.....rrrr0...rrrr.......1",
    "11110.0001..11110...rrrr.......1", "11110.00.001rrrr0...1111.......1",
    "11110.011011rrrr0...1111.......1", "11110.100000rrrr0...rrrr........",
    "11110.101010rrrr0...rrrr........", "11110.10000011110...rrrr........",
    "11110.10101011110...rrrr........", "11110.10.100....0...rrrr........",
    "11110011.000rrrr0...rrrr..0.....", "11110011.010rrrr0...rrrr.10.....",
    "11110011.100rrrr00..rrrr..00....", "111100110110rrrr00..rrrr..01....",
    "111100110110111100..rrrr..01....", "111110001...rrrrrrrr0...........",
    "111110000...rrrrrrrr000000..rrrr", "1111100110.1rrrrrrrr0...........",
    "1111100100.1rrrrrrrr000000..rrrr", "1111100100.1RRRRRRRR1...........",
    "111110000...RRRRRRRR1...........", "11111000...11111rrrr............",
    "11111001.0.11111rrrr............", "1110100101..RRRRRRRRRRRR........",
    "11101001.1..RRRRRRRRRRRR........", "11101000.11.RRRRRRRRRRRR........",
    "1110100010..01110.0.....0..1...1", "1110100100..01110.0.....0..1...1",
    "111010000101rrrrrrrr1111........", "111010001101rrrrrrrr1111010.1111",
    "111110100...rrrr1111rrrr0000rrrr", "111110100.0.11111111rrrr10..rrrr",
    "11111010100100101111rrrr10..0010", "11111010101100111111rrrr10000011",
    "111110110000rrrrrrrrrrrr000.rrrr", "111110110000rrrr1111rrrr0000rrrr",
    "111110111..0rrrrRRRRRRRR0000rrrr", "1111101110.1rrrr1111rrrr1111rrrr",
};
constexpr std::string_view kWideBranches[] = {
    "11110...........1..1............",
    "11110.0.........10.0............",
    "11110.10........10.0............",
    "11110.110.......10.0............",
    "1011.0.1........",
    "111010001101rrrr11110000000.rrrr",
    "111110001101rrrr1111............",
};
constexpr std::string_view kDsp[] = {
    "111110101...rrrr1111rrrr0...rrrr", "111110101...rrrr1111rrrr0...rrrr",
    "111110101000rrrr1111rrrr10..rrrr", "111110101010rrrr1111rrrr1000rrrr",
    "111110100...rrrr1111rrrr10..rrrr", "11111010001.11111111rrrr10..rrrr",
    "111010101100rrrr0...rrrr...0rrrr", "11110011.010rrrr0000rrrr0000....",
    "111110110...rrrrrrrrrrrr00..rrrr", "11111011001.rrrr1111rrrr000.rrrr",
    "111110110001rrrr1111rrrr00..rrrr", "11111011010.rrrr1111rrrr000.rrrr",
    "111110110111rrrr1111rrrr0000rrrr", "11111011110.rrrrRRRRRRRR1...rrrr",
    "111110111110rrrrRRRRRRRR0110rrrr",
};
// A "d" is the bit that chooses double precision, and an "x" one that only singles may set.
constexpr std::string_view kFloat[] = {
    "111011100x..........101dx.x0....", "111011101x00........101dx0x0....",
    "111011101x01........101dx.x0....", "111011101x10........101dx.x0....",
    "111011101x11........101d0000....", "111011101x11000.....101d.1x0....",
    "111011101x11001.....101d.1x0....", "111011101x110100....101d.1x0....",
    "111011101x110101....101d.1000000", "111011101x111000....101d.1.0....",
    "111011101.11110.....101d.1x0....", "111011101x11111.....101d11.0....",
    "111011101x11111.....101d01.00...", "11101110000.....rrrr1010.0010000",
    "1110111000......rrrr101100010000", "11101110111.0001rrrr101000010000",
    "11101110111100011111101000010000", "11101100010.RRRRRRRR101100010...",
    "11101100010.RRRRRRRR101000.10...", "11101101..0.rrrr....101000......",
    "11101101.00.rrrr....101100......", "11101101..011111....1010........",
    "111011001...rrrr0...101000000..1", "111011010.1.rrrr0...101000000..1",
    "1110110010..rrrr0...10110000.100", "11101101001.11010...10110000.100",
};
constexpr std::string_view kFromFixed[] = {"111011101x11101.....101d11.0....",
                                           "111011101x11101.....101d01.00..."};
constexpr std::string_view kFloat5[] = {
    "111111100x..........101dx0x0....", "111111101x00........101dx.x0....",
    "111111101x1110......101d01x0....", "111111101.1111......101d.1x0....",
    "111011101x110110....101d.1x0....", "111011101x110111....101d01x0....",
};
constexpr std::string_view kChangeWidth[] = {"111011101.110111....10111100....",
                                             "1110111010110111....101011.0...."};
constexpr std::string_view kAcquireOrRelease[] = {
    "111010001101rrrrrrrr11111.0.1111", "111010001101rrrrrrrr11111.101111",
    "111010001100rrrrrrrr1111100.1111", "111010001100rrrrrrrr111110101111"};
constexpr std::string_view kCall[] = {"11110...........11.1............"};
constexpr std::string_view kRiscv[] = {
    "..............01",
    "..............10",
    "..............00",
    "100...........01",
    "0.0000...................0110011",
    "0000001..................0110011",
    ".........................0010011",
    "0.00000...........01.....0010011",
    ".........................0.10111",
    ".........................0.00011",
    ".........................1100011",
    ".........................1101111",
    ".................000.....1100111",
    "...00............010.....0101111",
    "00001............010.....0101111",
    "00010..00000.....010.....0101111",
};

uint32_t Fill(std::string_view pattern, Isa isa, std::mt19937& random) {
  const bool is_double = ModelOf(isa).fpu == Fpu::kV5Double && random() % 2 == 0;
  uint32_t encoding = 0;
  uint32_t taken = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != 'r' && pattern[i] != 'R') {
      const bool is_free = pattern[i] == '.' || (pattern[i] == 'x' && !is_double);
      const bool is_set = pattern[i] == '1' || (pattern[i] == 'd' && is_double);
      encoding = encoding << 1 | (is_free ? random() % 2 : is_set);
      continue;
    }
    uint32_t reg = random() % 13;
    while (pattern[i] == 'R' && (taken >> reg & 1) != 0) reg = random() % 13;
    taken |= 1U << reg;
    encoding = encoding << 4 | reg;
    i += 3;
  }
  return encoding;
}

// ARMv7-M leaves open a high-register compare of two low registers, and RISC-V's reserved and
// hint encodings mean different things to different versions of Unicorn.
bool IsOpen(Isa isa, uint32_t encoding, size_t bits) {
  if (bits != 16) return false;
  if (IsArm(isa)) return (encoding & 0xFFC0) == 0x4500;
  const uint32_t group = encoding & 0xE003;
  const bool shifts = group == 0x0002 || (encoding & 0xE803) == 0x8001;
  return ((shifts || group == 0x6001) && (encoding & 0x107C) == 0) || encoding == 0x9002 ||
         ((group == 0x4002 || group == 0x8002) && (encoding & 0x0F80) == 0);
}

void Append(Case& test, Isa isa, uint32_t encoding, size_t bits) {
  absl::StrAppend(&test.text, absl::Hex(encoding, absl::kZeroPad4), " ");
  if (IsArm(isa) && bits == 32) encoding = std::rotl(encoding, 16);
  for (size_t shift = 0; shift < bits; shift += 8) test.code.push_back(encoding >> shift);
  ++test.instructions;
}

void AppendOneOf(Case& test, Isa isa, Patterns patterns, std::mt19937& random) {
  while (true) {
    const std::string_view pattern = patterns[random() % patterns.size()];
    const uint32_t encoding = Fill(pattern, isa, random);
    if (!IsOpen(isa, encoding, pattern.size())) return Append(test, isa, encoding, pattern.size());
  }
}

Patterns SomeExtension(Isa isa, std::mt19937& random) {
  const CpuModel& model = ModelOf(isa);
  const uint32_t kind = random() % 32;
  if (kind < 10) return kDsp;
  if (kind < 16 && model.fpu >= Fpu::kV5Single) return kFloat5;
  if (kind == 16 && model.fpu == Fpu::kV5Double) return kChangeWidth;
  return kind == 17 && model.arm_version >= 8 ? Patterns(kAcquireOrRelease) : kFloat;
}

// Mostly near the ends of a format's range, near one or near an integer's limits, with runs of
// equal bits, since that is where rounding and cancelling go wrong.
uint64_t RandomFloat(int exponent_bits, int fraction_bits, std::mt19937& random) {
  const uint64_t bias = (1 << (exponent_bits - 1)) - 1;
  const uint64_t centres[] = {0,         bias,     bias,       bias + 15,  bias + 31, bias - 15,
                              bias - 24, bias / 2, bias + 127, bias - 127, random()};
  const uint64_t centre = centres[random() % std::size(centres)];
  const uint64_t exponent = (centre + random() % 4 - 2) & (2 * bias + 1);
  const uint64_t high = random();
  const uint64_t bits = high << 32 | random();
  const uint64_t run = (uint64_t{1} << random() % (fraction_bits + 1)) - 1;
  const uint64_t fractions[] = {0, bits, bits & ~run, bits | run, run, ~run, run + 1};
  const uint64_t fraction =
      fractions[random() % std::size(fractions)] & ((uint64_t{1} << fraction_bits) - 1);
  return (random() % 2 << exponent_bits | exponent) << fraction_bits | fraction;
}

}  // namespace

// 0x80008000 is left to images/float.cc: Unicorn's SMLAD sets Q if its products alone overflow.
uint32_t RandomValue(std::mt19937& random) {
  static constexpr uint32_t kEdges[] = {
      0, 1, 31, 32, 33, 0xFF, 0x8000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x80007FFF, 0x7FFF7FFF};
  const uint32_t kind = random() % 8;
  if (kind == 0) return kEdges[random() % std::size(kEdges)];
  if (kind < 4) return random();
  return random() % kPageSize & (kind == 4 ? ~0U : ~3U);
}

uint64_t RandomFloatPair(Isa isa, std::mt19937& random) {
  const uint32_t kind = random() % 8;
  uint64_t pair = kind == 0 ? RandomValue(random) : RandomFloat(8, 23, random);
  pair |= RandomFloat(8, 23, random) << 32;
  return kind >= 4 && ModelOf(isa).fpu == Fpu::kV5Double ? RandomFloat(11, 52, random) : pair;
}

Case RandomCase(Isa isa, std::mt19937& random) {
  Case test;
  const uint32_t kind = random() % 16;
  if (!IsArm(isa)) {
    AppendOneOf(test, isa, kRiscv, random);
  } else if (ModelOf(isa).has_dsp && random() % 3 != 0) {
    test.needs_nearest = random() % 20 == 0;
    AppendOneOf(test, isa, test.needs_nearest ? kFromFixed : SomeExtension(isa, random), random);
  } else if (kind < 2) {
    AppendOneOf(test, isa, kNarrowBranches, random);
  } else if (kind == 2) {
    AppendOneOf(test, isa, isa == Isa::kArmV6M ? Patterns(kCall) : kWideBranches, random);
  } else if (kind < 6 || isa == Isa::kArmV6M) {
    AppendOneOf(test, isa, kNarrow, random);
  } else if (kind < 14) {
    AppendOneOf(test, isa, kWide, random);
  } else {
    const uint32_t condition = random() % 14;
    const uint32_t mask = 1 + random() % 15;
    Append(test, isa, 0xBF00 | condition << 4 | mask, 16);
    for (int i = std::countr_zero(mask); i < 4; ++i) {
      const Patterns choices[] = {kNarrow, kWide, kDsp, kFloat};
      AppendOneOf(test, isa, choices[random() % (ModelOf(isa).has_dsp ? 4 : 2)], random);
    }
  }
  return test;
}

}  // namespace dejanet::hw
