// Handlers that branch, and the ways out of a trace.

#include <array>
#include <utility>

#include "hw_models/cpu/core.h"
#include "hw_models/cpu/op.h"

namespace dejanet::hw {
namespace {

constexpr size_t kMostOpsInAnInstruction = 8;

void LeaveTo(Core& core, uint32_t pc, uint8_t it, int64_t fuel) {
  core.pc = pc;
  core.it = it;
  core.bus.now = core.horizon - fuel;
}

void Leave(Core& core, const Op* op, int64_t fuel) {
  LeaveTo(core, op->pc + op->size, AdvanceIt(op->it), fuel - op->count);
}

// Runs what remains of the instruction after `op`, with no fuel to go further.
[[gnu::noinline]] void FinishInstruction(Core& core, const Op* op, int64_t fuel) {
  std::array<Op, kMostOpsInAnInstruction> rest;
  size_t size = 0;
  for (; op[size + 1].count == op->count; ++size) rest[size] = op[size + 1];
  rest[size] = *op;
  rest[size].run = Leave;
  core.horizon -= fuel;
  rest[0].run(core, rest.data(), 0);
}

uint32_t TargetOf(const Op& op, bool is_near) { return is_near ? op.pc + op.extra : op.imm; }

template <bool kNear>
[[gnu::noinline]] void LinkAndLeave(Core& core, const Op* op, int64_t fuel) {
  const uint32_t target = TargetOf(*op, kNear);
  const Entry& entry = core.table.For(target);
  if (entry.pc == target) op->link = entry.ops;
  LeaveTo(core, target, 0, fuel);
}

// Every branch has its own copy of the dispatch, which the host then predicts apart.
#define DEJANET_TAKE_BRANCH(core, op, fuel, is_near)           \
  do {                                                         \
    const Op* const link = (op)->link;                         \
    const int64_t rest = (fuel) - (op)->count;                 \
    if (rest < 0 || link == nullptr) [[unlikely]] {            \
      DEJANET_TAIL_CALL LinkAndLeave<is_near>(core, op, rest); \
    }                                                          \
    DEJANET_TAIL_CALL link->run(core, link, rest);             \
  } while (false)

void Goto(Core& core, const Op* op, int64_t fuel) { DEJANET_TAKE_BRANCH(core, op, fuel, false); }

void Call(Core& core, const Op* op, int64_t fuel) {
  core.r[op->a] = op->pc + op->size + op->c;
  DEJANET_TAKE_BRANCH(core, op, fuel, false);
}

template <bool kExchange>
void Jump(Core& core, const Op* op, int64_t fuel) {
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

void Pause(Core& core, const Op* op, int64_t fuel) {
  LeaveTo(core, op->imm, op->c, fuel - op->count);
}

void Spin(Core& core, const Op* op, int64_t fuel) {
  core.sleep = Sleep::kSpinning;
  LeaveTo(core, op->pc, 0, fuel - op->count);
}

bool RaiseTrap(Core& core, const Op& op) { return core.Raise(static_cast<Trap>(op.extra), op.imm); }

bool System(Core& core, const Op& op) { return core.ExecuteSystem(op); }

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
void CompareBranch(Core& core, const Op* op, int64_t fuel) {
  if (Compares(core.r[op->b], core.r[op->c], kCondition)) DEJANET_TAKE_BRANCH(core, op, fuel, true);
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Condition kCondition, bool kImmediate>
void SubtractBranch(Core& core, const Op* op, int64_t fuel) {
  const uint8_t destination = op->a;
  const uint32_t difference = core.Subtract(core.r[op->b], kImmediate ? op->imm : core.r[op->c]);
  const bool taken = Holds(core, kCondition);
  core.r[destination] = difference;
  if (taken) DEJANET_TAKE_BRANCH(core, op, fuel, true);
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Condition kCondition>
void Guard(Core& core, const Op* op, int64_t fuel) {
  if (Holds(core, kCondition)) DEJANET_NEXT_OP(core, op, fuel);
  op += op->imm;
  DEJANET_NEXT_OP(core, op, fuel);
}

struct Conditional {
  Handler branch;
  Handler compare_branch;
  Handler subtract_branch[2];  // By Operand.
  Handler guard;
};

template <Condition kCondition>
constexpr Conditional kConditional = {
    Branch<kCondition>,
    CompareBranch<kCondition>,
    {SubtractBranch<kCondition, false>, SubtractBranch<kCondition, true>},
    Guard<kCondition>};

const Conditional& For(Condition condition) {
  static constexpr auto kAll = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{kConditional<static_cast<Condition>(kIndex)>...};
  }(std::make_index_sequence<static_cast<size_t>(Condition::kLe) + 1>());
  return kAll[static_cast<size_t>(condition)];
}

}  // namespace

void Resume(Core& core, const Op* op, int64_t fuel) {
  if (core.trap != Trap::kNone) return LeaveTo(core, op->pc, op->it, fuel - op->count);
  if (!core.bus.attention) DEJANET_NEXT_OP(core, op, fuel);
  if (op[1].count != op->count) return Leave(core, op, fuel);
  FinishInstruction(core, op, fuel);
}

Handler BranchHandler(Condition condition) { return For(condition).branch; }

Handler CompareBranchHandler(Condition condition) { return For(condition).compare_branch; }

Handler SubtractBranchHandler(Condition condition, Operand operand) {
  return For(condition).subtract_branch[static_cast<size_t>(operand)];
}

Handler GuardHandler(Condition condition) { return For(condition).guard; }

Handler FlowHandler(Flow flow) {
  static constexpr Handler kHandlers[] = {Goto,  Call, Jump<false>,         Jump<true>,
                                          Pause, Spin, SlowPath<RaiseTrap>, SlowPath<System>};
  return kHandlers[static_cast<size_t>(flow)];
}

}  // namespace dejanet::hw
