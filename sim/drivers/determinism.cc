#include "dejanet/sim/drivers/determinism.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/drivers/isolated.h"

namespace dejanet {
namespace {

const char* WhatHappens(TraceEvent::Kind kind) {
  using Kind = TraceEvent::Kind;
  switch (kind) {
    case Kind::kStep:
      return "step";
    case Kind::kFault:
      return "fault";
    case Kind::kNote:
      return "note";
    case Kind::kConnect:
      return "connects";
    case Kind::kAccept:
      return "accepts";
    case Kind::kWrite:
    case Kind::kSendDatagram:
      return "sends";
    case Kind::kRead:
    case Kind::kReceiveDatagram:
      return "receives";
    case Kind::kClose:
      return "closes";
    default:
      return "changes state";
  }
}

class EventLog final : public RunObserver {
 public:
  struct Event {
    Time time;
    std::string text;
    size_t bytes_hash = 0;  // The text has only the first few.

    bool operator==(const Event&) const = default;
  };

  void OnNode(std::string_view name) override { names_.emplace_back(name); }

  void OnTrace(Time now, const TraceEvent& event) override {
    constexpr size_t kBytesShown = 80;
    const std::string bytes(event.bytes.substr(0, kBytesShown));
    events_.push_back({now,
                       absl::StrCat("at ", DurationText(now.time_since_epoch()), ", ",
                                    event.node == kNoNode ? "the simulator" : names_[event.node],
                                    ": ", WhatHappens(event.kind),
                                    event.value == 0 ? "" : absl::StrCat(" ", event.value),
                                    bytes.empty() ? "" : " \"" + absl::CHexEscape(bytes) + "\""),
                       std::hash<std::string_view>()(event.bytes)});
  }

  const std::vector<Event>& events() const { return events_; }

 private:
  std::vector<std::string> names_;
  std::vector<Event> events_;
};

std::optional<Violation> FirstDifference(const EventLog& first, const EventLog& second) {
  const auto [a, b] = std::mismatch(first.events().begin(), first.events().end(),
                                    second.events().begin(), second.events().end());
  const bool first_ended = a == first.events().end();
  const bool second_ended = b == second.events().end();
  if (first_ended && second_ended) return std::nullopt;
  return Violation{
      std::string(kNondeterminismRule),
      absl::StrCat("two runs of the seed first differ at event ", a - first.events().begin() + 1,
                   "\none:   ", first_ended ? "the run is over" : a->text,
                   "\nother: ", second_ended ? "the run is over" : b->text),
      (first_ended ? b : a)->time};
}

}  // namespace

std::optional<Violation> CheckDeterminism(const Scenario& scenario, const SeedSample& sample,
                                          const std::vector<std::string>& arguments) {
  const std::optional<RunResult> fresh = RunFresh(arguments, sample.seed);
  if (!fresh) {
    std::fputs(
        "warning: determinism was not checked, because a fresh process did not finish the seed\n",
        stderr);
    return std::nullopt;
  }
  if (fresh->summary.trace_hash == sample.trace_hash) return std::nullopt;

  EventLog fresh_log;
  RunFresh(arguments, sample.seed, &fresh_log);
  // What one run leaves behind for the next shows only after another seed.
  const Scenario as_swept = [&](Sim& sim) {
    if (sample.previous_seed != sample.seed) RunSeed(scenario, sample.previous_seed);
    scenario(sim);
  };
  EventLog swept_log;
  SeededSource source(sample.seed);
  RunIsolated(as_swept, source, &swept_log, std::chrono::hours(1));
  return FirstDifference(swept_log, fresh_log)
      .value_or(Violation{std::string(kNondeterminismRule),
                          "the seed gave another trace hash in a fresh process, but two more runs "
                          "had the same events"});
}

}  // namespace dejanet
