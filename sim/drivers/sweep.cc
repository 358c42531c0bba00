#include "dejanet/sim/drivers/sweep.h"

#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "dejanet/os/child.h"
#include "dejanet/os/message.h"
#include "dejanet/os/terminal.h"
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

struct SeedSample {
  uint64_t seed = 0;
  uint64_t trace_hash = 0;
  uint64_t previous_seed = 0;  // The one that its process ran just before.
};

// Runs the seed in a fresh process, where addresses, hash seeds and statics differ. A violation
// names the first event that differs. `arguments` are those of RunFresh().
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

constexpr uint64_t kMostEventsOverMean = 10;
constexpr Duration kPollPeriod = std::chrono::milliseconds(200);
// Below this, running two seeds again would be a noticeable part of the cost.
constexpr uint64_t kFewestSeedsToCheck = 10;

// What a worker says of one run.
struct Report {
  RunResult result;
  std::vector<uint64_t> states;     // These two are there if it came to a state that its worker
  std::optional<Recording> record;  // had not seen.
};

RunResult RunInSweep(const Scenario& scenario, ChoiceSource& source, const SweepOptions& options) {
  if (!options.keep_going && options.baseline.empty()) {
    return RunWatched(scenario, source, options.hang_limit);
  }
  TolerantSource tolerant(source, [&](std::string_view finding) {
    return options.keep_going || options.baseline.contains(finding);
  });
  return RunWatched(scenario, tolerant, options.hang_limit);
}

void RunGuided(const Scenario& scenario, const SweepOptions& options, uint64_t seed,
               process::MessageWriter& out) {
  // Static, so that its growth is not taken for a run's leak each time.
  static std::vector<uint64_t> states;
  states.clear();
  const Scenario watched = [&](Sim& sim) {
    sim.engine().CollectStates(states);
    scenario(sim);
  };
  const std::unique_ptr<ChoiceSource> source = SourceOf(options, seed);
  const RunResult result = RunInSweep(watched, *source, options);
  PutResult(result, out);
  for (const Mark& mark : result.marks) {
    if (mark.reached) states.push_back(Name(mark.name).hash());
  }
  // What ends in a finding would only lead to that finding again.
  const bool is_new = !result.violation && options.guide->Note(states);
  out.Put(is_new);
  if (!is_new) return;
  std::ranges::sort(states);
  states.erase(std::unique(states.begin(), states.end()), states.end());
  out.Put(states.size());
  for (const uint64_t state : states) out.Put(state);
  // Few runs are new, and recording them all would cost more than running these twice.
  RecordingSource recorder(*source);
  RunInSweep(scenario, recorder, options);
  PutRecording(recorder.record(), out);
}

// Runs its seeds in a child process, and starts another when one dies.
class Worker {
 public:
  Worker(const Scenario& scenario, SeedRange seeds, const SweepOptions& options)
      : scenario_(&scenario), seeds_(seeds), options_(&options) {
    Start();
  }

  // Of the next seed, or nothing if it is not ready soon.
  std::optional<Report> Next() {
    if (!child_) Start();
    const std::optional<std::string_view> message = child_->Receive(kPollPeriod);
    if (!message && !child_->ended()) return std::nullopt;
    seeds_ = {seeds_[1], seeds_.count - 1, seeds_.stride};
    if (message) return Read(process::MessageReader(*message));
    Report death{{.violation = CauseOfDeath(*child_)}};
    child_.reset();
    return death;
  }

 private:
  Report Read(process::MessageReader in) const {
    Report report{TakeResult(in)};
    if (options_->guide == nullptr || !in.Take<bool>()) return report;
    report.states.resize(in.Take<size_t>());
    for (uint64_t& state : report.states) state = in.Take<uint64_t>();
    report.record = TakeRecording(in);
    return report;
  }

  void Start() {
    child_.emplace(
        [this](process::Outbox& outbox) {
          process::MessageWriter writer;
          for (uint64_t i = 0; i < seeds_.count; ++i) {
            if (options_->guide != nullptr) {
              RunGuided(*scenario_, *options_, seeds_[i], writer.Clear());
            } else {
              SeededSource source(seeds_[i]);
              PutResult(RunInSweep(*scenario_, source, *options_), writer.Clear());
            }
            outbox.Send(writer.bytes());
            std::fflush(stdout);
            if (i + 1 == seeds_.count) process::SaveCoverage();
            outbox.Flush();
          }
        },
        process::Child::Output::kShown);
  }

  const Scenario* scenario_;
  SeedRange seeds_;  // Those not yet returned.
  const SweepOptions* options_;
  std::optional<process::Child> child_;
};

// Runs the next `count` seeds. False if the sweep must end.
bool RunRound(const Scenario& scenario, const SweepOptions& options, uint64_t count,
              SweepResult& result, std::vector<SeedSample>& samples) {
  const uint64_t start = result.seeds;
  const SeedRange seeds{options.seeds[start], count, options.seeds.stride};
  const auto jobs = std::min<uint64_t>(JobCount(options.jobs), count);
  std::deque<Worker> workers;
  for (uint64_t job = 0; job < jobs; ++job)
    workers.emplace_back(scenario, seeds.Share(job, jobs), options);
  for (uint64_t index = 0; index < count;) {
    if (std::optional<Report> report = workers[index % jobs].Next()) {
      const RunResult& run = report->result;
      const uint64_t seed = seeds[index];
      result.Add(seed, run, options.baseline);
      // Changes to a very long run would be as long, and take the time of all others.
      const bool is_short =
          run.summary.events <= kMostEventsOverMean * result.events / result.seeds;
      if (report->record && options.guide->Note(report->states) && is_short) {
        options.guide->Keep(start + index, *std::move(report->record));
      }
      if (!run.violation && run.passed_over.empty() && IsPlainSeed(options, seed)) {
        if (samples.size() == 2) samples.pop_back();
        samples.push_back(
            {seed, run.summary.trace_hash, seeds[index < jobs ? index : index - jobs]});
      }
      ++index;
    }
    if (options.proceed && !options.proceed(result)) return false;
    if (options.keep_going ? result.Error() != nullptr : !result.failures.empty()) return false;
  }
  return true;
}

// A part with this many runs can no longer plead bad luck.
constexpr uint64_t kRunsThatRuleOutLuck = 10;

Gap::Excuse WeakestAccepted(Extent extent, uint64_t runs) {
  if (extent == Extent::kShrunk) return Gap::Excuse::kWorkload;
  if (extent == Extent::kPart && runs < kRunsThatRuleOutLuck) return Gap::Excuse::kLuck;
  return Gap::Excuse::kHarmless;
}

// Puts sensor-2 before sensor-10.
bool ComesFirst(const Gap& a, const Gap& b) {
  const auto place = [](const Gap& gap) {
    const std::string_view name = gap.subject;
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name,
                      std::string_view(gap.reason));
  };
  return place(a) < place(b);
}

// Counts the seed under its finding, and keeps the simplest.
void Tally(SweepFailure failure, std::vector<SweepFailure>& failures) {
  const Violation& violation = failure.violation;
  const auto known = std::ranges::find_if(failures, [&](const SweepFailure& each) {
    const Violation& other = each.violation;
    return other.rule == violation.rule && other.variant == violation.variant &&
           other.outcome == violation.outcome;
  });
  if (known == failures.end()) return failures.push_back(std::move(failure));
  failure.count = ++known->count;
  const auto cost = [](const SweepFailure& each) {
    return std::tie(each.findings_before, each.violation.faults, each.violation.events,
                    each.violation.time);
  };
  if (cost(failure) < cost(*known)) *known = std::move(failure);
}

}  // namespace

void SweepResult::Add(uint64_t seed, const RunResult& run, const FindingSet& baseline) {
  ++seeds;
  trace_hash += run.summary.trace_hash;
  virtual_time += run.summary.virtual_time;
  not_judged += run.summary.not_judged;
  events += run.summary.events;
  for (size_t i = 0; i < faults.size(); ++i) faults[i] += run.summary.faults[i];
  for (const Mark& mark : run.marks) marks[mark.name] |= mark.reached;
  for (const auto& [image, peak] : run.peaks) peaks[image].Raise(peak);
  coverage.Add(run.coverage);
  for (const Violation& each : run.advice) Tally({seed, each}, advice);
  uint64_t before = 0;
  const auto add = [&](const Violation& each) {
    const bool is_known = !each.is_error() && baseline.contains(each.finding());
    Tally({.seed = seed, .violation = each, .findings_before = before++},
          is_known ? known : failures);
  };
  std::ranges::for_each(run.passed_over, add);
  if (run.violation) add(*run.violation);
}

std::vector<std::string> SweepResult::Unreached() const {
  std::vector<std::string> names;
  for (const auto& [name, reached] : marks) {
    if (!reached) names.push_back(name);
  }
  return names;
}

const SweepFailure* SweepResult::Error() const {
  const auto found = std::ranges::find_if(failures, &Violation::is_error, &SweepFailure::violation);
  return found != failures.end() ? &*found : nullptr;
}

int JobCount(int jobs) {
  if (jobs > 0) return jobs;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::unique_ptr<ChoiceSource> SourceOf(const SweepOptions& options, uint64_t seed) {
  if (options.guide == nullptr) return std::make_unique<SeededSource>(seed);
  return options.guide->SourceOf(options.seeds.IndexOf(seed), seed);
}

bool IsPlainSeed(const SweepOptions& options, uint64_t seed) {
  return options.guide == nullptr || options.guide->IsPlain(options.seeds.IndexOf(seed), seed);
}

SweepResult Sweep(const Scenario& scenario, const SweepOptions& options) {
  if (!options.rerun_arguments.empty()) ServeFreshRun(scenario);
  const SeedRange& seeds = options.seeds;
  SweepResult result;
  std::vector<SeedSample> samples;
  while (result.seeds < seeds.count) {
    uint64_t count = seeds.count - result.seeds;
    if (options.guide != nullptr) count = std::min(count, options.guide->BeginRound(result.seeds));
    if (!RunRound(scenario, options, count, result, samples)) break;
  }
  if (Interrupted() && result.seeds < seeds.count) return result;
  if (options.rerun_arguments.empty() || result.seeds < kFewestSeedsToCheck) return result;
  for (const SeedSample& sample : samples) {
    const std::optional<Violation> violation =
        CheckDeterminism(scenario, sample, options.rerun_arguments);
    if (!violation) continue;
    result.failures.push_back({sample.seed, *violation});
    break;
  }
  return result;
}

Extent ExtentOf(const Recording& record) {
  const bool whole =
      record.others_taken && std::ranges::all_of(record.steps, &Recording::StepRecord::taken);
  return whole ? Extent::kPart : Extent::kShrunk;
}

Shortfall ShortfallOf(const SweepResult& result, Extent extent) {
  Shortfall shortfall;
  if (!result.failures.empty()) return shortfall;
  for (const auto& [key, gap] : result.coverage.gaps) {
    if (gap.excuse > WeakestAccepted(extent, result.seeds)) {
      shortfall.untested.push_back(gap);
    } else if (extent != Extent::kShrunk) {  // There, gaps are what shrinking is for.
      shortfall.warnings.push_back(gap);
    }
  }
  std::ranges::sort(shortfall.untested, ComesFirst);
  std::ranges::sort(shortfall.warnings, ComesFirst);
  return shortfall;
}

std::vector<Fault> NeverStruck(const SweepResult& result) {
  std::vector<Fault> faults = AllFaults();
  std::erase_if(faults, [&](Fault fault) {
    const auto number = static_cast<size_t>(fault);
    return !result.coverage.enabled_faults[number] || result.faults[number] > 0;
  });
  return faults;
}

}  // namespace dejanet
