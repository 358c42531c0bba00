// Gives decoded ops the handlers that interpret them.

#ifndef DEJANET_HW_MODELS_CPU_BIND_H_
#define DEJANET_HW_MODELS_CPU_BIND_H_

#include <span>
#include <vector>

#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {

// Replaces what `ops` holds with a trace that can run.
void Bind(std::span<const DecodedOp> decoded, std::vector<Op>& ops);

// Each is defined beside its handlers.
Handler HandlerOf(AluOp code);
Handler HandlerOf(Special code);
Handler HandlerOf(AccessOp code);
Handler HandlerOf(Transfer code, int words);
Handler HandlerOf(BranchOp code);
Handler HandlerOf(Flow code);
Handler HandlerOf(Dsp code);
Handler HandlerOf(FloatOp code);

// One handler that runs an op and the next with no dispatch between them, or else `first`.
Handler PairHandler(Handler first, Handler second);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_BIND_H_
