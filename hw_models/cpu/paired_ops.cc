// Handlers for the commonest pairs of ops. Dispatch costs more than most ops' own work.

#include <algorithm>
#include <array>
#include <utility>

#include "dejanet/hw_models/cpu/alu_ops.h"
#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/flow_ops.h"
#include "dejanet/hw_models/cpu/memory_ops.h"

namespace dejanet::hw {
namespace ops {
namespace {

template <Handler kNext>
constexpr std::array kFirsts = {
    Calculate<Alu::kAdd, Operand::kImmediate, false, kNext>,
    Calculate<Alu::kAdd, Operand::kRegister, false, kNext>,
    Calculate<Alu::kMove, Operand::kImmediate, false, kNext>,
    Calculate<Alu::kMove, Operand::kRegister, false, kNext>,
    Calculate<Alu::kAnd, Operand::kImmediate, false, kNext>,
    Calculate<Alu::kLsl, Operand::kImmediate, false, kNext>,
    Calculate<Alu::kOr, Operand::kRegister, false, kNext>,
    Calculate<Alu::kSub, Operand::kRegister, false, kNext>,
    Calculate<Alu::kAdd, Operand::kImmediate, true, kNext>,
    Calculate<Alu::kMove, Operand::kImmediate, true, kNext>,
    Load<uint8_t, Addressing::kIndexed, kNext>,
    Load<uint32_t, Addressing::kOffset, kNext>,
    Load<uint8_t, Addressing::kOffset, kNext>,
    Store<uint32_t, Addressing::kOffset, kNext>,
    Store<uint8_t, Addressing::kOffset, kNext>,
};

constexpr std::array kBranches = {CompareBranch<Condition::kEq>,
                                  CompareBranch<Condition::kNe>,
                                  CompareBranch<Condition::kCs>,
                                  CompareBranch<Condition::kCc>,
                                  SubtractBranch<Condition::kEq, false>,
                                  SubtractBranch<Condition::kNe, false>,
                                  SubtractBranch<Condition::kEq, true>,
                                  SubtractBranch<Condition::kNe, true>,
                                  Goto,
                                  Call,
                                  Jump<false>,
                                  Jump<true>};

constexpr auto kSeconds = [] {
  std::array<Handler, kFirsts<Dispatch>.size() + kBranches.size()> all{};
  std::ranges::copy(kBranches, std::ranges::copy(kFirsts<Dispatch>, all.begin()).out);
  return all;
}();

constexpr auto kPairs = []<size_t... kSecond>(std::index_sequence<kSecond...>) {
  return std::array{kFirsts<kSeconds[kSecond]>...};
}(std::make_index_sequence<kSeconds.size()>());

}  // namespace
}  // namespace ops

Handler PairHandler(Handler first, Handler second) {
  const auto& firsts = ops::kFirsts<Dispatch>;
  const size_t column = std::ranges::find(firsts, first) - firsts.begin();
  const size_t row = std::ranges::find(ops::kSeconds, second) - ops::kSeconds.begin();
  return column < firsts.size() && row < ops::kSeconds.size() ? ops::kPairs[row][column] : first;
}

}  // namespace dejanet::hw
