// Handlers that compute with registers.

#ifndef DEJANET_HW_MODELS_CPU_ALU_OPS_H_
#define DEJANET_HW_MODELS_CPU_ALU_OPS_H_

#include <algorithm>
#include <bit>
#include <utility>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw::ops {

inline int64_t Signed(uint32_t value) { return static_cast<int32_t>(value); }

inline uint32_t AddWithCarry(Core& core, uint32_t x, uint32_t y, bool carry, bool set_flags) {
  const uint64_t wide = uint64_t{x} + y + carry;
  const uint32_t sum = wide;
  if (set_flags) {
    core.carry = wide >> 32;
    core.overflow = ((x ^ sum) & (y ^ sum)) >> 31;
  }
  return sum;
}

// Every shift but by zero leaves the last bit out in the carry.
[[gnu::always_inline]] inline uint32_t Shift(Core& core, Alu kind, uint32_t x, uint32_t amount,
                                             bool set_flags) {
  uint32_t value = 0;
  bool out = false;
  if (kind == Alu::kLsl) {
    const uint64_t wide = uint64_t{x} << std::min(amount, 33U);
    value = wide;
    out = wide >> 32 & 1;
  } else if (kind == Alu::kRor) {
    value = std::rotr(x, static_cast<int>(amount % 32));
    out = value >> 31;
  } else {
    const int64_t wide = kind == Alu::kAsr ? Signed(x) : x;
    value = wide >> std::min(amount, 33U);
    out = wide * 2 >> std::min(amount, 33U) & 1;
  }
  if (set_flags && amount != 0) core.carry = out;
  return value;
}

inline uint32_t ReverseBits(uint32_t x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return __builtin_bswap32((x & 0x0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F));
}

[[gnu::always_inline]] inline uint32_t Compute(Core& core, Alu alu, uint32_t x, uint32_t y,
                                               bool flags) {
  // clang-format off
  switch (alu) {
    case Alu::kAdd: return AddWithCarry(core, x, y, false, flags);
    case Alu::kSub: return flags ? core.Subtract(x, y) : x - y;
    case Alu::kReverseSub: return flags ? core.Subtract(y, x) : y - x;
    case Alu::kAddCarry: return AddWithCarry(core, x, y, core.carry, flags);
    case Alu::kSubCarry: return AddWithCarry(core, x, ~y, core.carry, flags);
    case Alu::kAnd: return x & y;
    case Alu::kOr: return x | y;
    case Alu::kXor: return x ^ y;
    case Alu::kAndNot: return x & ~y;
    case Alu::kOrNot: return x | ~y;
    case Alu::kMove: return y;
    case Alu::kMoveNot: return ~y;
    case Alu::kMultiply: return x * y;
    case Alu::kLsl: case Alu::kLsr: case Alu::kAsr: case Alu::kRor:
      return Shift(core, alu, x, y % 32, flags);
    case Alu::kRrx:
      return x >> 1 | uint32_t{flags ? std::exchange(core.carry, x & 1) : core.carry} << 31;
    case Alu::kLongLsl: return Shift(core, Alu::kLsl, x, y & 0xFF, flags);
    case Alu::kLongLsr: return Shift(core, Alu::kLsr, x, y & 0xFF, flags);
    case Alu::kLongAsr: return Shift(core, Alu::kAsr, x, y & 0xFF, flags);
    case Alu::kLongRor: return Shift(core, Alu::kRor, x, y & 0xFF, flags);
    case Alu::kLess: return Signed(x) < Signed(y);
    case Alu::kLessUnsigned: return x < y;
    case Alu::kHighProduct: return Signed(x) * Signed(y) >> 32;
    case Alu::kHighProductMixed: return Signed(x) * y >> 32;
    case Alu::kHighProductUnsigned: return uint64_t{x} * y >> 32;
    case Alu::kDivide: return y == 0 ? UINT32_MAX : Signed(x) / Signed(y);
    case Alu::kDivideUnsigned: return y == 0 ? UINT32_MAX : x / y;
    case Alu::kRemainder: return y == 0 ? x : Signed(x) % Signed(y);
    case Alu::kRemainderUnsigned: return y == 0 ? x : x % y;
    case Alu::kLeadingZeros: return std::countl_zero(y);
    case Alu::kReverseBits: return ReverseBits(y);
    case Alu::kReverseBytes: return __builtin_bswap32(y);
    case Alu::kSwapInHalves: return std::rotr(__builtin_bswap32(y), 16);
    case Alu::kSwapSignedHalf: return Signed(__builtin_bswap32(y << 16) << 16) >> 16;
    case Alu::kCount: break;
  }
  // clang-format on
  return 0;
}

template <Alu kAlu, Operand kOperand, bool kFlags, Handler kNext = Dispatch>
inline void Calculate(Core& core, const Op* op, int64_t fuel) {
  uint32_t y = kOperand == Operand::kImmediate ? op->imm : core.r[op->c];
  if (kOperand == Operand::kShiftedLeft) y <<= op->imm;
  const uint8_t destination = op->a;
  const uint32_t value = Compute(core, kAlu, core.r[op->b], y, kFlags);
  if (kFlags) core.SetResult(value);
  core.r[destination] = value;
  DEJANET_TAIL_CALL kNext(core, op + 1, fuel);
}

}  // namespace dejanet::hw::ops

#endif  // DEJANET_HW_MODELS_CPU_ALU_OPS_H_
