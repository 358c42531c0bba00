// Handlers that compute with registers.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "hw_models/cpu/core.h"
#include "hw_models/cpu/op.h"

namespace dejanet::hw {
namespace {

int64_t Signed(uint32_t value) { return static_cast<int32_t>(value); }

uint32_t AddWithCarry(Core& core, uint32_t x, uint32_t y, bool carry, bool set_flags) {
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

uint32_t ReverseBits(uint32_t x) {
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

template <Alu kAlu, Operand kOperand, bool kFlags>
void Calculate(Core& core, const Op* op, int64_t fuel) {
  uint32_t y = kOperand == Operand::kImmediate ? op->imm : core.r[op->c];
  if (kOperand == Operand::kShiftedLeft) y <<= op->imm;
  const uint8_t destination = op->a;
  const uint32_t value = Compute(core, kAlu, core.r[op->b], y, kFlags);
  if (kFlags) core.SetResult(value);
  core.r[destination] = value;
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Alu kAlu>
constexpr std::array<Handler, 6> FormsOf() {
  constexpr bool kFlags = kAlu < Alu::kLess;
  constexpr Operand kShifted = kAlu < Alu::kMultiply ? Operand::kShiftedLeft : Operand::kRegister;
  return {Calculate<kAlu, Operand::kRegister, false>,
          Calculate<kAlu, Operand::kRegister, kFlags>,
          Calculate<kAlu, Operand::kImmediate, false>,
          Calculate<kAlu, Operand::kImmediate, kFlags>,
          Calculate<kAlu, kShifted, false>,
          Calculate<kAlu, kShifted, kFlags>};
}

constexpr auto kAluHandlers = []<size_t... kAlu>(std::index_sequence<kAlu...>) {
  return std::array{FormsOf<static_cast<Alu>(kAlu)>()...};
}(std::make_index_sequence<static_cast<size_t>(Alu::kCount)>());

void SetCarry(Core& core, const Op* op, int64_t fuel) {
  core.carry = op->imm != 0;
  DEJANET_NEXT_OP(core, op, fuel);
}

template <class Word>
void Extract(Core& core, const Op* op, int64_t fuel) {
  core.r[op->a] = static_cast<Word>(core.r[op->b] << op->c) >> op->imm;
  DEJANET_NEXT_OP(core, op, fuel);
}

void Insert(Core& core, const Op* op, int64_t fuel) {
  core.r[op->a] = (core.r[op->a] & ~op->imm) | (core.r[op->b] << op->c & op->imm);
  DEJANET_NEXT_OP(core, op, fuel);
}

void Saturate(Core& core, const Op* op, int64_t fuel) {
  const int64_t most = op->imm;
  const int64_t value = Signed(core.r[op->b]);
  const int64_t clamped = std::min(std::max(value, -op->c * (most + 1)), most);
  core.saturated |= clamped != value;
  core.r[op->a] = clamped;
  DEJANET_NEXT_OP(core, op, fuel);
}

template <class Word>
void LongMultiply(Core& core, const Op* op, int64_t fuel) {
  uint64_t value = static_cast<uint64_t>(static_cast<Word>(core.r[op->b])) *
                   static_cast<uint64_t>(static_cast<Word>(core.r[op->c]));
  if (op->extra != 0) value += uint64_t{core.r[op->imm]} << 32 | core.r[op->a];
  core.r[op->a] = value;
  core.r[op->imm] = value >> 32;
  DEJANET_NEXT_OP(core, op, fuel);
}

bool GrowStackSlowly(Core& core, const Op& op) {
  if (!core.MoveStack(core.r[op.b], core.r[op.b] + op.imm)) return false;
  core.r[op.a] = core.r[op.b] + op.imm;
  return true;
}

void GrowStack(Core& core, const Op* op, int64_t fuel) {
  const uint32_t from = core.r[op->b];
  if (core.PassesStackMark(from, from + op->imm)) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<GrowStackSlowly>(core, op, fuel);
  }
  core.r[op->a] = from + op->imm;
  DEJANET_NEXT_OP(core, op, fuel);
}

bool CheckStack(Core& core, const Op& op) { return core.MoveStack(core.r[op.b], core.r[op.a]); }

}  // namespace

Handler AluHandler(Alu alu, Operand operand, bool set_flags) {
  return kAluHandlers[static_cast<size_t>(alu)][2 * static_cast<size_t>(operand) + set_flags];
}

Handler SpecialHandler(Special special) {
  static constexpr Handler kHandlers[] = {SetCarry,
                                          Extract<uint32_t>,
                                          Extract<int32_t>,
                                          Insert,
                                          Saturate,
                                          LongMultiply<uint32_t>,
                                          LongMultiply<int32_t>,
                                          GrowStack,
                                          SlowPath<CheckStack>};
  return kHandlers[static_cast<size_t>(special)];
}

}  // namespace dejanet::hw
