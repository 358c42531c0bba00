#include "dejanet/hw_models/cpu/trace_cache.h"

namespace dejanet::hw {
namespace {

constexpr size_t kOverheadOfATrace = 96;

void PassOn(Core& core, const Op* head, int64_t fuel) { DEJANET_NEXT_OP(core, head, fuel); }

}  // namespace

TraceCache::TraceCache(uint32_t table_size, CompileOptions options)
    : options_(options), entries_(table_size) {
  // An empty entry has an address that belongs in another.
  for (uint32_t i = 0; i < table_size; ++i) entries_[i].pc = 2 * (i + 1);
  table_ = {entries_.data(), table_size - 1};
}

const Entry* TraceCache::Add(uint32_t pc, uint32_t instructions, std::span<const DecodedOp> decoded,
                             std::span<const Op> ops) {
  Trace& trace = traces_[pc];
  trace.instructions = instructions;
  if (options_.at_run != 0) {
    trace.ops.reserve(1 + ops.size());
    trace.ops.push_back({.run = CountRun, .cache = this, .imm = options_.at_run, .pc = pc});
    trace.codes.reserve(decoded.size());
    for (const DecodedOp& op : decoded) trace.codes.push_back(op.code);
  }
  trace.ops.insert(trace.ops.end(), ops.begin(), ops.end());
  bytes_ += kOverheadOfATrace + ops.size() * sizeof(Op);
  return Find(pc);
}

void TraceCache::CountRun(Core& core, const Op* head, int64_t fuel) {
  if (--const_cast<Op*>(head)->imm != 0) [[likely]] {
    DEJANET_NEXT_OP(core, head, fuel);
  }
  head->cache->Compile(core, head->pc);
  DEJANET_TAIL_CALL head->run(core, head, fuel);
}

[[gnu::noinline]] void TraceCache::Compile(const Core& core, uint32_t pc) {
  Trace& trace = traces_.at(pc);
  Op& head = trace.ops.front();
  head.run = PassOn;
  if (compiler_ == nullptr) compiler_ = Compiler::Create(options_.most_bytes);
  if (compiler_ == nullptr) return;
  compiler_->Compile(core, head, std::span(trace.ops).subspan(1, trace.codes.size()), trace.codes);
}

}  // namespace dejanet::hw
