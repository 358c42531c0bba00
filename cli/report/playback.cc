#include "cli/report/playback.h"

#include <csignal>

#include "scenarios/rules.h"
#include "sim/drivers/isolated.h"

namespace dejanet {
namespace {

class Breakpoint final : public TraceObserver {
 public:
  explicit Breakpoint(uint64_t event) : events_left_(event) {}

  void OnTrace(Time /*now*/, const TraceEvent& /*event*/) override {
    if (--events_left_ == 0) std::raise(SIGTRAP);
  }

 private:
  uint64_t events_left_;
};

}  // namespace

Playback Play(const Scenario& scenario, ChoiceSource& source) {
  Playback playback;
  RecordingSource recorder(source);
  playback.result = RunIsolated(scenario, recorder, &playback.timeline);
  playback.record = recorder.record();
  return playback;
}

Playback PlayHere(const Scenario& scenario, ChoiceSource& source, uint64_t break_at) {
  Playback playback;
  const Scenario with_breakpoint = [&](Sim& sim) {
    if (break_at != 0) sim.trace().Observe(sim.Make<Breakpoint>(break_at));
    scenario(sim);
  };
  playback.result = RunOnce(with_breakpoint, source, &playback.timeline);
  return playback;
}

std::string DivergenceText(const std::string& first_missing_draw) {
  return "the run has changed since it was recorded: the file lacks " + first_missing_draw +
         "; that draw and others like it get calm answers";
}

std::string ViolationText(const Violation& violation, const Palette& palette) {
  std::string text = palette.Paint(Colour::kRed, "rule " + Printable(violation.rule));
  if (const std::string demand = DemandOf(violation.rule); !demand.empty()) text += ": " + demand;
  return text + "\n" + PrintableLines(violation.detail, "  ");
}

}  // namespace dejanet
