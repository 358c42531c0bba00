#include "dejanet/hw_models/cpu/flow_ops.h"

#include <array>
#include <utility>

#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {
namespace {

using namespace ops;  // NOLINT(google-build-using-namespace): this file's own header.

constexpr size_t kMostOpsInAnInstruction = 8;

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

void Pause(Core& core, const Op* op, int64_t fuel) {
  LeaveTo(core, op->imm, op->c, fuel - op->count);
}

void Spin(Core& core, const Op* op, int64_t fuel) {
  core.sleep = Sleep::kSpinning;
  LeaveTo(core, op->pc, 0, fuel - op->count);
}

bool RaiseTrap(Core& core, const Op& op) { return core.Raise(static_cast<Trap>(op.extra), op.imm); }

bool System(Core& core, const Op& op) { return core.ExecuteSystem(op); }

bool Mark(Core& core, const Op& op) {
  if (core.supervisor != nullptr) core.supervisor->OnMark(op.pc);
  return !core.bus.failure || core.Raise(Trap::kSupervised);
}

template <Condition kCondition>
void Guard(Core& core, const Op* op, int64_t fuel) {
  if (Holds(core, kCondition)) DEJANET_NEXT_OP(core, op, fuel);
  op += op->imm;
  DEJANET_NEXT_OP(core, op, fuel);
}

// In the order of Test.
using Conditional = std::array<Handler, 5>;

// NOLINTBEGIN(google-readability-casting): it sees casts in enum template arguments.
template <Condition kCondition>
constexpr Conditional kConditional = {Branch<kCondition>, CompareBranch<kCondition>,
                                      SubtractBranch<kCondition, false>,
                                      SubtractBranch<kCondition, true>, Guard<kCondition>};
// NOLINTEND(google-readability-casting)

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

Handler HandlerOf(BranchOp code) { return For(code.condition)[static_cast<size_t>(code.test)]; }

Handler HandlerOf(Flow code) {
  static constexpr Handler kHandlers[] = {
      Goto,          Call, Jump<false>,         Jump<true>,
      Pause,         Spin, SlowPath<RaiseTrap>, SlowPath<System>,
      SlowPath<Mark>};
  return kHandlers[static_cast<size_t>(code)];
}

}  // namespace dejanet::hw
