#include "dejanet/hw_models/cpu/bind.h"

namespace dejanet::hw {
namespace {

struct Binder {
  Handler operator()(Transfer code) const { return HandlerOf(code, op.c); }
  Handler operator()(auto code) const { return HandlerOf(code); }

  const Op& op;
};

}  // namespace

void Bind(std::span<const DecodedOp> decoded, std::vector<Op>& ops) {
  ops.clear();
  for (const auto& [code, op] : decoded) ops.emplace_back(op).run = std::visit(Binder{op}, code);
  // Marks the end of the last instruction's ops.
  ops.emplace_back();
  for (size_t i = 0; i + 1 < ops.size(); ++i) {
    // An instruction's later ops may be copied out and run without the op that follows them.
    if (i == 0 || ops[i - 1].count != ops[i].count) {
      ops[i].run = PairHandler(ops[i].run, ops[i + 1].run);
    }
  }
}

}  // namespace dejanet::hw
