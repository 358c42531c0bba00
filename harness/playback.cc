#include "dejanet/harness/playback.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>

#include "dejanet/harness/report/capture.h"
#include "dejanet/harness/report/page.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/drivers/isolated.h"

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

// Reads a node's gauges after its traffic, and now and then for those that move with time alone. It
// puts them into the trace, which changes the hash; that is why only this extra run does it.
class GaugeSampler final : public TraceObserver {
 public:
  explicit GaugeSampler(Sim& sim) : sim_(&sim) { Tick(); }

  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.kind != Kind::kWrite && event.kind != Kind::kClose && event.kind != Kind::kAccept)
      return;
    // A hub's gauges may cost as much as it has clients.
    if (++seen_ % (1 + sim_->node_count() / kFewNodes) == 0) Sample(event.node);
  }

 private:
  using Kind = TraceEvent::Kind;
  static constexpr size_t kFewNodes = 100;

  void Tick() {
    for (NodeIndex node = 0; node < std::min(sim_->node_count(), kFewNodes); ++node) Sample(node);
    const Duration gap = std::chrono::milliseconds(20) + sim_->now().time_since_epoch() / 100;
    sim_->InBackground(gap, [this] { Tick(); });
  }

  void Sample(NodeIndex node) {
    for (const Gauge& gauge : sim_->node(node).ReadGauges()) {
      const std::string name = gauge.plot + '\n' + gauge.label;
      sim_->trace().Add({.kind = Kind::kGauge, .node = node, .value = gauge.value, .bytes = name});
    }
  }

  Sim* sim_;
  uint64_t seen_ = 0;
};

struct Recorder final : RunObserver {
  void OnNode(std::string_view name) override { timeline.OnNode(name); }

  void OnTrace(Time now, const TraceEvent& event) override {
    if (event.kind == TraceEvent::Kind::kGauge) return AddGauge(now, event);
    timeline.OnTrace(now, event);
    capture.OnTrace(now, event);
  }

  void AddGauge(Time now, const TraceEvent& event) {
    const size_t split = event.bytes.find('\n');
    const std::string label(event.bytes.substr(split + 1));
    const std::string& node = timeline.node_names()[event.node];
    PlotSeries& series =
        plots[std::string(event.bytes.substr(0, split))][label.empty() ? node : node + " " + label];
    series.nodes = {event.node};
    const auto value = static_cast<double>(event.value);
    if (series.points.empty() ? value != 0 : series.points.back().second != value)
      series.points.emplace_back(now, value);
  }

  Timeline timeline;
  Capture capture;
  Plots plots;
};

}  // namespace

Page PageOf(const Timeline& timeline, Plots plots, const std::optional<Violation>& violation,
            const std::string& subject) {
  AddPlotsOf(timeline, plots);
  for (auto& [title, plot] : plots)
    std::erase_if(plot, [](const auto& series) { return series.second.points.empty(); });
  // A few lanes fit side by side, and then nothing need be hidden.
  constexpr size_t kFewNodes = 4;
  std::set<NodeIndex> focus;
  if (violation && timeline.node_names().size() > kFewNodes)
    focus = NodesBehind(timeline, *violation);
  return {subject,
          violation,
          timeline.node_names(),
          {focus.begin(), focus.end()},
          {timeline.entries().begin(), timeline.entries().end()},
          std::move(plots)};
}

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
    if (break_at != 0) sim.trace().Watch(sim.Make<Breakpoint>(break_at));
    scenario(sim);
  };
  playback.result = RunOnce(with_breakpoint, source, &playback.timeline);
  return playback;
}

absl::Status SaveRun(const Scenario& scenario, ChoiceSource& source, const std::string& subject,
                     const RunFiles& files) {
  absl::Status status;
  if (files.html.empty() && files.pcap.empty()) return status;
  Recorder recorder;
  const Scenario sampled = [&](Sim& sim) {
    sim.trace().Watch(sim.Make<GaugeSampler>(sim));
    scenario(sim);
  };
  const RunResult run = RunIsolated(sampled, source, &recorder);
  if (!files.pcap.empty()) status.Update(WriteWholeFile(files.pcap, recorder.capture.Bytes()));
  if (!files.html.empty()) {
    const std::string title = subject + ", " + Counted(recorder.timeline.steps(), "step");
    status.Update(WriteWholeFile(
        files.html,
        PageHtml(PageOf(recorder.timeline, std::move(recorder.plots), run.violation, title))));
  }
  return status;
}

}  // namespace dejanet
