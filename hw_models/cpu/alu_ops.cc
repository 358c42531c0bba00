#include "dejanet/hw_models/cpu/alu_ops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {
namespace {

using namespace ops;  // NOLINT(google-build-using-namespace): this file's own header.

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
  if (core.WatchesStackAt(from, from + op->imm)) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<GrowStackSlowly>(core, op, fuel);
  }
  core.r[op->a] = from + op->imm;
  DEJANET_NEXT_OP(core, op, fuel);
}

bool CheckStack(Core& core, const Op& op) {
  if (core.MoveStack(core.r[op.b], core.r[op.a])) return true;
  core.r[op.a] = core.r[op.b];
  return false;
}

void UseFloat(Core& core, const Op* op, int64_t fuel) {
  if (!core.float_ready) [[unlikely]] {
    DEJANET_TAIL_CALL HandlerOf(Flow::kSystem)(core, op, fuel);
  }
  DEJANET_NEXT_OP(core, op, fuel);
}

}  // namespace

Handler HandlerOf(AluOp code) {
  const auto [alu, operand, set_flags] = code;
  return kAluHandlers[static_cast<size_t>(alu)][2 * static_cast<size_t>(operand) + set_flags];
}

Handler HandlerOf(Special code) {
  static constexpr Handler kHandlers[] = {SetCarry,
                                          Extract<uint32_t>,
                                          Extract<int32_t>,
                                          Insert,
                                          Saturate,
                                          LongMultiply<uint32_t>,
                                          LongMultiply<int32_t>,
                                          GrowStack,
                                          SlowPath<CheckStack>,
                                          UseFloat};
  return kHandlers[static_cast<size_t>(code)];
}

}  // namespace dejanet::hw
