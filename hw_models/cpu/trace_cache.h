// Translated traces by address. One cache serves all the devices of a firmware; a device makes a
// small one of its own for code that it has written.

#ifndef DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_
#define DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {

class TraceCache {
 public:
  // `table_size` is a power of two, and at least two.
  explicit TraceCache(uint32_t table_size) : entries_(table_size) {
    // An empty entry has an address that belongs in another.
    for (uint32_t i = 0; i < table_size; ++i) entries_[i].pc = 2 * (i + 1);
    table_ = {entries_.data(), table_size - 1};
  }
  TraceCache(const TraceCache&) = delete;
  TraceCache& operator=(const TraceCache&) = delete;

  const Entry* Find(uint32_t pc) {
    Entry& entry = table_.For(pc);
    if (entry.pc == pc) return &entry;
    const auto found = traces_.find(pc);
    if (found == traces_.end()) return nullptr;
    return &(entry = {pc, found->second.instructions, found->second.ops.data()});
  }

  const Entry* Add(uint32_t pc, uint32_t instructions, const std::vector<Op>& ops) {
    traces_[pc] = {instructions, ops};
    bytes_ += kOverheadOfATrace + ops.size() * sizeof(Op);
    return Find(pc);
  }

  EntryTable table() const { return table_; }
  size_t bytes() const { return bytes_; }

 private:
  static constexpr size_t kOverheadOfATrace = 96;

  struct Trace {
    uint32_t instructions = 0;
    std::vector<Op> ops;
  };

  EntryTable table_;
  std::vector<Entry> entries_;
  std::unordered_map<uint32_t, Trace> traces_;
  size_t bytes_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_TRACE_CACHE_H_
