// What every part of a simulation shares: the clock, the draws, the trace and the odds of faults.

#ifndef DEJANET_SIM_WORLD_H_
#define DEJANET_SIM_WORLD_H_

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/choices.h"
#include "dejanet/sim/fault.h"
#include "dejanet/sim/memory_pool.h"
#include "dejanet/sim/scheduler.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

struct Coverage;

class World {
 public:
  explicit World(ChoiceSource& source) : choices_(source), trace_(scheduler_.now()) {}

  Time now() const { return scheduler_.now(); }
  Allocator& memory() { return memory_; }
  Scheduler& scheduler() { return scheduler_; }
  Choices& choices() { return choices_; }
  Trace& trace() { return trace_; }
  const Trace& trace() const { return trace_; }

  // For faults that strike a single operation: 0 for none, or else a size from 1 to `max`.
  uint64_t Roll(Fault fault, const Name& owner, uint64_t max = 1) {
    const Chance chance = odds_[static_cast<size_t>(fault)];
    return chance.possible() ? choices_.Maybe(InfoOf(fault).name, owner, chance, max) : 0;
  }
  bool MayStrike(Fault fault) const { return odds_[static_cast<size_t>(fault)].possible(); }
  void SetOdds(Fault fault, Chance chance) { odds_[static_cast<size_t>(fault)] = chance; }
  void ClearOdds() { odds_ = {}; }

  // Counts and traces a fault that took effect.
  void Struck(Fault fault, NodeIndex node, NodeIndex peer = kNoNode, std::string_view detail = {}) {
    ++struck_[static_cast<size_t>(fault)];
    trace_.Add({.kind = TraceEvent::Kind::kFault,
                .node = node,
                .peer = peer,
                .value = static_cast<int64_t>(fault),
                .bytes = detail});
  }
  const FaultCounts& struck() const { return struck_; }

  // The readers are called when the run is over. See sim/coverage.h.
  using CoverageReader = std::function<void(Coverage&)>;
  void OnCoverage(CoverageReader reader) { coverage_readers_.push_back(std::move(reader)); }
  const std::vector<CoverageReader>& coverage_readers() const { return coverage_readers_; }

  // Bytes in transit and actions yet to run: what keeps a run from being idle.
  void AddWork(int64_t count) { work_ += count; }
  bool has_work() const { return work_ > 0; }

 private:
  MemoryPool memory_;
  Scheduler scheduler_;
  Choices choices_;
  Trace trace_;
  int64_t work_ = 0;
  std::array<Chance, kMostFaults> odds_{};
  FaultCounts struck_{};
  std::vector<CoverageReader> coverage_readers_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_WORLD_H_
