// Handlers that branch.

#ifndef DEJANET_HW_MODELS_CPU_FLOW_OPS_H_
#define DEJANET_HW_MODELS_CPU_FLOW_OPS_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw::ops {

inline void LeaveTo(Core& core, uint32_t pc, uint8_t it, int64_t fuel) {
  core.pc = pc;
  core.it = it;
  core.bus.now = core.horizon - fuel;
}

inline uint32_t TargetOf(const Op& op, bool is_near) { return is_near ? op.pc + op.extra : op.imm; }

template <bool kNear>
[[gnu::noinline]] void LinkAndLeave(Core& core, const Op* op, int64_t fuel) {
  const uint32_t target = TargetOf(*op, kNear);
  const Entry& entry = core.table.For(target);
  if (entry.pc == target) op->link = entry.ops;
  LeaveTo(core, target, 0, fuel);
}

// Every branch has its own copy of the dispatch, which the host then predicts apart.
#define DEJANET_TAKE_BRANCH(core, op, fuel, is_near)                \
  do {                                                              \
    const Op* const link = (op)->link;                              \
    const int64_t rest = (fuel) - (op)->count;                      \
    if (rest < 0 || link == nullptr) [[unlikely]] {                 \
      DEJANET_TAIL_CALL ops::LinkAndLeave<is_near>(core, op, rest); \
    }                                                               \
    DEJANET_TAIL_CALL link->run(core, link, rest);                  \
  } while (false)

inline void Goto(Core& core, const Op* op, int64_t fuel) {
  DEJANET_TAKE_BRANCH(core, op, fuel, false);
}

inline void Call(Core& core, const Op* op, int64_t fuel) {
  core.r[op->a] = op->pc + op->size + op->c;
  DEJANET_TAKE_BRANCH(core, op, fuel, false);
}

template <bool kExchange>
inline void Jump(Core& core, const Op* op, int64_t fuel) {
  // No trace starts at an odd address, so a BX that would leave Thumb state finds none.
  const uint32_t target = kExchange ? core.r[op->b] ^ 1 : (core.r[op->b] + op->imm) & ~1U;
  const Entry& entry = core.table.For(target);
  fuel -= op->count;
  if (fuel >= 0 && entry.pc == target) [[likely]] {
    DEJANET_TAIL_CALL entry.ops->run(core, entry.ops, fuel);
  }
  core.exchanged = kExchange;
  LeaveTo(core, target ^ kExchange, 0, fuel);
}

[[gnu::always_inline]] inline bool Holds(const Core& core, Condition condition) {
  const bool inverted = static_cast<int>(condition) % 2 != 0;
  // clang-format off
  switch (static_cast<Condition>(static_cast<int>(condition) & ~1)) {
    case Condition::kEq: return core.zero() != inverted;
    case Condition::kCs: return core.carry != inverted;
    case Condition::kMi: return core.negative() != inverted;
    case Condition::kVs: return core.overflow != inverted;
    case Condition::kHi: return (core.carry && !core.zero()) != inverted;
    case Condition::kGe: return (core.negative() == core.overflow) != inverted;
    default: return (core.negative() == core.overflow && !core.zero()) != inverted;
  }
  // clang-format on
}

// Only for the conditions that RISC-V has.
[[gnu::always_inline]] inline bool Compares(uint32_t x, uint32_t y, Condition condition) {
  const bool inverted = static_cast<int>(condition) % 2 != 0;
  if (condition <= Condition::kNe) return (x == y) != inverted;
  if (condition <= Condition::kCc) return (x >= y) != inverted;
  return (static_cast<int32_t>(x) >= static_cast<int32_t>(y)) != inverted;
}

template <Condition kCondition>
void Branch(Core& core, const Op* op, int64_t fuel) {
  if (Holds(core, kCondition)) DEJANET_TAKE_BRANCH(core, op, fuel, true);
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Condition kCondition>
inline void CompareBranch(Core& core, const Op* op, int64_t fuel) {
  if (Compares(core.r[op->b], core.r[op->c], kCondition)) DEJANET_TAKE_BRANCH(core, op, fuel, true);
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Condition kCondition, bool kImmediate>
inline void SubtractBranch(Core& core, const Op* op, int64_t fuel) {
  const uint8_t destination = op->a;
  const uint32_t difference = core.Subtract(core.r[op->b], kImmediate ? op->imm : core.r[op->c]);
  const bool taken = Holds(core, kCondition);
  core.r[destination] = difference;
  if (taken) DEJANET_TAKE_BRANCH(core, op, fuel, true);
  DEJANET_NEXT_OP(core, op, fuel);
}

}  // namespace dejanet::hw::ops

#endif  // DEJANET_HW_MODELS_CPU_FLOW_OPS_H_
