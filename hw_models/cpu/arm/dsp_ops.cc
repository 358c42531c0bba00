// Handlers for Arm's DSP extension.

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "dejanet/hw_models/cpu/arm/lanes.h"
#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/core.h"

namespace dejanet::hw {
namespace {

int64_t Lane(uint32_t word, int index, int bits, bool is_signed) {
  const uint32_t top = word << (32 - bits * (index + 1));
  return is_signed ? int64_t{static_cast<int32_t>(top) >> (32 - bits)} : top >> (32 - bits);
}

int64_t Half(uint32_t word, int index) { return Lane(word, index, 16, true); }
int64_t Signed(uint32_t word) { return static_cast<int32_t>(word); }

uint32_t InLane(int64_t value, int index, int bits) {
  return static_cast<uint32_t>(value & ((1 << bits) - 1)) << bits * index;
}

int64_t Saturate(Core& core, int64_t value, int64_t least = INT32_MIN, int64_t most = INT32_MAX) {
  core.saturated |= value < least || value > most;
  return std::clamp(value, least, most);
}

// Wraps, but says so in the Q flag.
uint32_t NoteOverflow(Core& core, int64_t value) {
  core.saturated |= value != Signed(value);
  return value;
}

uint32_t Parallel(Core& core, const Op& op) {
  const Lanes lanes(op);
  const int bits = lanes.bits;
  uint32_t result = 0;
  uint8_t ge = 0;
  for (int i = 0; i < 32 / bits; ++i) {
    const int64_t x = Lane(core.r[op.b], i, bits, lanes.is_signed);
    const int64_t y = Lane(core.r[op.c], lanes.Partner(i), bits, lanes.is_signed);
    auto value = static_cast<int>(lanes.Subtracts(i) ? x - y : x + y);
    if (value >= lanes.LeastForGe(i)) ge |= bits == 8 ? 1 << i : 3 << 2 * i;
    if (lanes.manner == Lanes::kSaturating) value = std::clamp(value, lanes.least(), lanes.most());
    result |= InLane(lanes.manner == Lanes::kHalving ? value >> 1 : value, i, bits);
  }
  if (lanes.manner == Lanes::kWrapping) core.lanes_ge = ge;
  return result;
}

uint32_t SaturatingAdd(Core& core, const Op& op) {
  const int64_t amount = Saturate(core, Signed(core.r[op.b]) * (1 + (op.extra & 1)));
  return Saturate(core, Signed(core.r[op.c]) + ((op.extra & 2) != 0 ? -amount : amount));
}

uint32_t Select(Core& core, const Op& op) {
  uint32_t mask = 0;
  for (int i = 0; i < 4; ++i) mask |= InLane(-(core.lanes_ge >> i & 1), i, 8);
  return (core.r[op.b] & mask) | (core.r[op.c] & ~mask);
}

uint32_t AddHalves(Core& core, const Op& op) {
  const auto sum = [&](int i) {
    return InLane(Half(core.r[op.b], i) + Lane(core.r[op.c], 2 * i, 8, op.extra != 0), i, 16);
  };
  return sum(0) | sum(1);
}

uint32_t SaturateHalves(Core& core, const Op& op) {
  const int64_t most = op.imm;
  const auto clamped = [&](int i) {
    return InLane(Saturate(core, Half(core.r[op.b], i), -op.c * (most + 1), most), i, 16);
  };
  return clamped(0) | clamped(1);
}

int64_t ProductOfHalves(const Core& core, const Op& op) {
  const uint32_t x = std::rotr(core.r[op.b], (op.extra & kSwapFirst) != 0 ? 16 : 0);
  const uint32_t y = std::rotr(core.r[op.c], (op.extra & kSwapSecond) != 0 ? 16 : 0);
  const int high = ((op.extra & kPlusHigh) != 0) - ((op.extra & kMinusHigh) != 0);
  return Half(x, 0) * Half(y, 0) + high * Half(x, 1) * Half(y, 1);
}

uint32_t MultiplyHalves(Core& core, const Op& op) {
  return NoteOverflow(core, ProductOfHalves(core, op) + Signed(core.r[op.imm]));
}

uint32_t MultiplyWordByHalf(Core& core, const Op& op) {
  const int64_t product = Signed(core.r[op.b]) * Half(core.r[op.c], op.extra);
  return NoteOverflow(core, (product >> 16) + Signed(core.r[op.imm]));
}

uint32_t MultiplyHigh(Core& core, const Op& op) {
  const uint64_t product = Signed(core.r[op.b]) * Signed(core.r[op.c]);
  const uint64_t start = uint64_t{core.r[op.imm]} << 32 | ((op.extra & 1) != 0 ? 1U << 31 : 0);
  return ((op.extra & 2) != 0 ? start - product : start + product) >> 32;
}

uint32_t SumDifferences(Core& core, const Op& op) {
  uint32_t sum = core.r[op.imm];
  for (int i = 0; i < 4; ++i) {
    sum += std::abs(Lane(core.r[op.b], i, 8, false) - Lane(core.r[op.c], i, 8, false));
  }
  return sum;
}

// Returns the low word.
uint32_t PutHigh(Core& core, const Op& op, uint64_t value) {
  core.r[op.imm] = value >> 32;
  return value;
}

uint32_t LongMultiplyHalves(Core& core, const Op& op) {
  const uint64_t start = uint64_t{core.r[op.imm]} << 32 | core.r[op.a];
  return PutHigh(core, op, start + ProductOfHalves(core, op));
}

uint32_t LongMultiplyAddTwice(Core& core, const Op& op) {
  return PutHigh(core, op, uint64_t{core.r[op.b]} * core.r[op.c] + core.r[op.a] + core.r[op.imm]);
}

template <uint32_t (*kWork)(Core&, const Op&)>
void Calculate(Core& core, const Op* op, int64_t fuel) {
  core.r[op->a] = kWork(core, *op);
  DEJANET_NEXT_OP(core, op, fuel);
}

}  // namespace

Handler HandlerOf(Dsp code) {
  static constexpr Handler kHandlers[] = {
      Calculate<Parallel>,           Calculate<SaturatingAdd>,       Calculate<Select>,
      Calculate<AddHalves>,          Calculate<SaturateHalves>,      Calculate<MultiplyHalves>,
      Calculate<MultiplyWordByHalf>, Calculate<MultiplyHigh>,        Calculate<SumDifferences>,
      Calculate<LongMultiplyHalves>, Calculate<LongMultiplyAddTwice>};
  return kHandlers[static_cast<size_t>(code)];
}

}  // namespace dejanet::hw
