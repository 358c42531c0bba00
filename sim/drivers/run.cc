#include "dejanet/sim/drivers/run.h"

#include <algorithm>

namespace dejanet {
namespace {

class Introducer final : public TraceObserver {
 public:
  Introducer(Sim& sim, RunObserver& observer) : sim_(&sim), observer_(&observer) {}

  void OnTrace(Time now, const TraceEvent& event) override {
    while (introduced_ < sim_->node_count()) observer_->OnNode(sim_->node(introduced_++).name());
    observer_->OnTrace(now, event);
  }

 private:
  Sim* sim_;
  RunObserver* observer_;
  NodeIndex introduced_ = 0;
};

Coverage CoverageOf(Sim& sim) {
  Coverage coverage{.enabled_faults = sim.faults().ever_enabled()};
  for (const Engine::CoverageReader& reader : sim.engine().coverage_readers()) reader(coverage);
  std::ranges::sort(coverage.met);
  for (const auto& [what, count] : sim.trace().reasons_not_judged()) {
    const auto& [node, reason] = what;
    coverage.not_judged[{reason, std::string(node == kNoNode ? "" : sim.node(node).name())}] +=
        count;
  }
  return coverage;
}

}  // namespace

RunResult RunOnce(const Scenario& scenario, ChoiceSource& source, RunObserver* observer) {
  Sim sim(source);
  if (observer != nullptr) sim.trace().Watch(sim.Make<Introducer>(sim, *observer));
  scenario(sim);
  RunResult result{{sim.trace().hash(), sim.now().time_since_epoch(), sim.engine().struck(),
                    sim.trace().not_judged(), sim.trace().size()},
                   sim.violation()};
  result.advice = sim.advice();
  result.passed_over = sim.passed_over();
  result.peaks = sim.engine().ReadPeaks();
  result.coverage = CoverageOf(sim);
  const auto marks = sim.engine().Marks();
  result.marks.reserve(marks.size());
  for (const auto& [name, reached] : marks) result.marks.push_back({std::string(name), reached});
  return result;
}

RunResult RunSeed(const Scenario& scenario, uint64_t seed) {
  SeededSource source(seed);
  return RunOnce(scenario, source);
}

}  // namespace dejanet
