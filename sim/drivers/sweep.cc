#include "sim/drivers/sweep.h"

#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "sim/drivers/determinism.h"
#include "sim/drivers/process/child.h"
#include "sim/drivers/process/interrupt.h"
#include "sim/drivers/process/message.h"
#include "sim/drivers/process/watchdog.h"

namespace dejanet {
namespace {

constexpr Duration kPatience = std::chrono::milliseconds(200);
// Below this, running two seeds again would be a noticeable part of the cost.
constexpr uint64_t kFewestSeedsToCheck = 10;

int CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Runs its seeds in a child process, and starts another when one dies.
class Worker {
 public:
  Worker(const Scenario& scenario, SeedRange seeds, Duration hang_limit)
      : scenario_(&scenario), seeds_(seeds), hang_limit_(hang_limit) {
    Start();
  }

  // The next seed's result, or nothing if it is not ready soon.
  std::optional<RunResult> Next() {
    if (!child_) Start();
    const std::optional<std::string_view> message = child_->Receive(kPatience);
    if (!message && !child_->ended()) return std::nullopt;
    seeds_ = {seeds_[1], seeds_.count - 1, seeds_.stride};
    if (message) return process::MessageReader(*message).TakeResult();
    RunResult death{.violation = CauseOfDeath(*child_)};
    child_.reset();
    return death;
  }

 private:
  void Start() {
    child_.emplace(
        [this](process::Outbox& outbox) {
          process::MessageWriter writer;
          for (uint64_t i = 0; i < seeds_.count; ++i) {
            SeededSource source(seeds_[i]);
            outbox.Send(writer.Clear()
                            .PutResult(process::RunWatched(*scenario_, source, hang_limit_))
                            .bytes());
            std::fflush(stdout);
            if (i + 1 == seeds_.count) process::SaveCoverage();
            outbox.Flush();
          }
        },
        process::Child::Output::kShown);
  }

  const Scenario* scenario_;
  SeedRange seeds_;  // Those not yet returned.
  Duration hang_limit_;
  std::optional<process::Child> child_;
};

}  // namespace

void SweepResult::Add(uint64_t seed, const RunResult& run) {
  ++seeds;
  trace_hash += run.summary.trace_hash;
  virtual_time += run.summary.virtual_time;
  not_judged += run.summary.not_judged;
  for (size_t i = 0; i < faults.size(); ++i) faults[i] += run.summary.faults[i];
  for (const Mark& mark : run.marks) marks[mark.name] |= mark.reached;
  for (const auto& [image, peak] : run.peaks) peaks[image].Raise(peak);
  if (!run.violation) return;
  const auto known = std::find_if(
      failures.begin(), failures.end(),
      [&](const SweepFailure& failure) { return failure.violation.rule == run.violation->rule; });
  const FaultCounts& struck = run.summary.faults;
  SweepFailure failure{.seed = seed,
                       .violation = *run.violation,
                       .faults = std::accumulate(struck.begin(), struck.end(), uint64_t{0}),
                       .virtual_time = run.summary.virtual_time};
  if (known == failures.end()) return failures.push_back(std::move(failure));
  failure.count = ++known->count;
  if (std::tie(failure.faults, failure.virtual_time) < std::tie(known->faults, known->virtual_time))
    *known = std::move(failure);
}

std::vector<std::string> SweepResult::Unreached() const {
  std::vector<std::string> names;
  for (const auto& [name, reached] : marks) {
    if (!reached) names.push_back(name);
  }
  return names;
}

const SweepFailure* SweepResult::Error() const {
  const auto found = std::ranges::find_if(failures, IsError, &SweepFailure::violation);
  return found != failures.end() ? &*found : nullptr;
}

SweepResult Sweep(const Scenario& scenario, const SweepOptions& options) {
  if (!options.rerun_arguments.empty()) ServeFreshRun(scenario);
  const SeedRange& seeds = options.seeds;
  const auto jobs = std::min<uint64_t>(options.jobs > 0 ? options.jobs : CoreCount(), seeds.count);
  std::deque<Worker> workers;
  for (uint64_t job = 0; job < jobs; ++job)
    workers.emplace_back(scenario, seeds.Share(job, jobs), options.hang_limit);
  SweepResult result;
  std::vector<SeedSample> samples;
  while (result.seeds < seeds.count &&
         (options.keep_going ? result.Error() == nullptr : result.failures.empty())) {
    if (const std::optional<RunResult> run = workers[result.seeds % jobs].Next()) {
      const uint64_t index = result.seeds;
      result.Add(seeds[index], *run);
      if (!run->violation) {
        if (samples.size() == 2) samples.pop_back();
        samples.push_back(
            {seeds[index], run->summary.trace_hash, seeds[index < jobs ? index : index - jobs]});
      }
    }
    if (options.proceed && !options.proceed(result)) break;
  }
  workers.clear();
  if (process::Interrupted() && result.seeds < seeds.count) return result;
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

}  // namespace dejanet
