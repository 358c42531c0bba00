#include "sim/drivers/sweep.h"

#include <sched.h>

#include <algorithm>
#include <deque>

namespace dejanet {
namespace {

constexpr Duration kPatience = std::chrono::milliseconds(200);

int CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void SweepResult::Add(uint64_t seed, const RunResult& run) {
  ++seeds;
  trace_hash += run.summary.trace_hash;
  virtual_time += run.summary.virtual_time;
  for (size_t i = 0; i < faults.size(); ++i) faults[i] += run.summary.faults[i];
  if (!run.violation) return;
  const auto known = std::find_if(
      failures.begin(), failures.end(),
      [&](const SweepFailure& failure) { return failure.violation.rule == run.violation->rule; });
  if (known == failures.end()) {
    failures.push_back({seed, *run.violation});
  } else {
    ++known->count;
  }
}

SweepResult Sweep(const Scenario& scenario, const SweepOptions& options) {
  const SeedRange& seeds = options.seeds;
  const auto jobs = std::min<uint64_t>(options.jobs > 0 ? options.jobs : CoreCount(), seeds.count);
  std::deque<Worker> workers;
  for (uint64_t job = 0; job < jobs; ++job) {
    const SeedRange share{seeds[job], (seeds.count - job - 1) / jobs + 1, seeds.stride * jobs};
    workers.emplace_back(scenario, share, options.hang_limit);
  }
  SweepResult result;
  while (result.seeds < seeds.count && (options.keep_going || result.failures.empty())) {
    if (const std::optional<RunResult> run = workers[result.seeds % jobs].Next(kPatience)) {
      result.Add(seeds[result.seeds], *run);
    }
    if (options.proceed && !options.proceed(result)) break;
  }
  return result;
}

}  // namespace dejanet
