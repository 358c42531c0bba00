// Translated traces by address. One cache serves all the devices of a firmware; a device makes a
// small one of its own for code that it has written.

#ifndef DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_
#define DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "dejanet/hw_models/cpu/compiler.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {

// Which traces become host code. Nothing but speed depends on it.
struct CompileOptions {
  uint32_t at_run = 0;           // Of the trace, counted from one. With zero none does.
  size_t most_bytes = 16 << 20;  // Of host code, after which the rest stay interpreted.
};

class TraceCache {
 public:
  // `table_size` is a power of two, and at least two.
  explicit TraceCache(uint32_t table_size, CompileOptions options = {});
  TraceCache(const TraceCache&) = delete;
  TraceCache& operator=(const TraceCache&) = delete;

  const Entry* Find(uint32_t pc) {
    Entry& entry = table_.For(pc);
    if (entry.pc == pc) return &entry;
    const auto found = traces_.find(pc);
    if (found == traces_.end()) return nullptr;
    return &(entry = {pc, found->second.instructions, found->second.ops.data()});
  }

  // `ops` is what Bind() made of `decoded`.
  const Entry* Add(uint32_t pc, uint32_t instructions, std::span<const DecodedOp> decoded,
                   std::span<const Op> ops);

  EntryTable table() const { return table_; }
  size_t bytes() const { return bytes_; }
  size_t compiled_bytes() const { return compiler_ == nullptr ? 0 : compiler_->bytes(); }

 private:
  // One that may be compiled starts with an extra op, its head, which counts its runs.
  struct Trace {
    uint32_t instructions = 0;
    std::vector<Op> ops;
    std::vector<Opcode> codes;  // Of the ops after the head.
  };

  static void CountRun(Core& core, const Op* head, int64_t fuel);
  void Compile(const Core& core, uint32_t pc);

  CompileOptions options_;
  EntryTable table_;
  std::vector<Entry> entries_;
  std::unordered_map<uint32_t, Trace> traces_;
  size_t bytes_ = 0;
  std::unique_ptr<Compiler> compiler_;  // From the first hot trace on.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_
