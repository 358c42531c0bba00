#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/report/finding.h"
#include "cli/report/summary.h"
#include "scenarios/loop_judge.h"
#include "scenarios/scenario_file.h"
#include "sim/drivers/sweep.h"
#include "sim/duration_text.h"

namespace dejanet::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kDefaultSeeds = 100;
constexpr uint64_t kEndless = uint64_t{1} << 62;

volatile std::sig_atomic_t interrupted = 0;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

SeedRange SeedsOf(const RunOptions& options) {
  if (options.seed) return {.first = *options.seed};
  return {.count = options.seeds.value_or(options.time_limit.empty() ? kDefaultSeeds : kEndless)};
}

SweepResult SweepWithProgress(const Scenario& scenario, const RunOptions& options,
                              Duration time_limit) {
  const Clock::time_point start = Clock::now();
  const SeedRange seeds = SeedsOf(options);
  ProgressLine progress;
  std::signal(SIGINT, [](int) { interrupted = 1; });
  const auto proceed = [&](const SweepResult& so_far) {
    progress.Update([&] {
      return absl::StrCat(WithCommas(so_far.seeds),
                          seeds.count >= kEndless ? "" : " of " + WithCommas(seeds.count),
                          " seeds, ",
                          WithCommas(static_cast<uint64_t>(static_cast<double>(so_far.seeds) /
                                                           SecondsSince(start))),
                          " a second, ", Counted(so_far.failures.size(), "rule"), " broken");
    });
    return interrupted == 0 && Clock::now() - start < time_limit;
  };
  SweepResult result = Sweep(
      scenario,
      {.seeds = seeds, .jobs = options.jobs, .keep_going = options.keep_going, .proceed = proceed});
  std::signal(SIGINT, SIG_DFL);
  return result;
}

FailureRow Report(const Scenario& scenario, const LoadedScenario& loaded,
                  const SweepFailure& failure, const RunOptions& options) {
  const absl::StatusOr<Finding> finding =
      Investigate(scenario, failure, {.scenario = loaded.name, .files = loaded.files}, options.out);
  if (!finding.ok()) Warn(std::string(finding.status().message()));
  FailureRow row{failure};
  if (finding.ok() && finding->playback) {
    row.steps = finding->playback->timeline->steps();
    row.replay_file = finding->replay_file;
  }
  if (options.json) return row;
  std::cout << "Seed " << failure.seed
            << (failure.count > 1 ? " and " + Counted(failure.count - 1, "other") : "") << " broke "
            << ViolationText(failure.violation, Palette::For(STDOUT_FILENO)) << "Replay it:\n  "
            << options.program << " replay "
            << (row.replay_file.empty()
                    ? absl::StrCat(ShellWord(options.scenario), " --seed ", failure.seed)
                    : ShellWord(row.replay_file))
            << "\n\n";
  return row;
}

}  // namespace

Exit RunCommand(const RunOptions& options) {
  const std::optional<Duration> time_limit =
      options.time_limit.empty() ? kForever : ParseDuration(options.time_limit);
  if (!time_limit || *time_limit == Duration::zero()) {
    return BadInput(absl::InvalidArgumentError("--for: \"" + options.time_limit +
                                               "\" is not a duration such as 30s or 10m"));
  }
  const absl::StatusOr<LoadedScenario> loaded = LoadScenario(options.scenario);
  if (!loaded.ok()) return BadInput(loaded.status());
  for (const std::string& warning : loaded->warnings) Warn(warning);
  const Scenario scenario = WithLoopsJudged(loaded->run);

  const Clock::time_point start = Clock::now();
  const SweepResult result = SweepWithProgress(scenario, options, *time_limit);
  const double wall_seconds = SecondsSince(start);
  std::vector<FailureRow> rows;
  rows.reserve(result.failures.size());
  for (const SweepFailure& failure : result.failures)
    rows.push_back(Report(scenario, *loaded, failure, options));

  // Without a number of seeds, the time limit is the plan and no shortfall.
  const uint64_t planned = SeedsOf(options).count;
  const bool complete =
      result.seeds == planned || (planned == kEndless && interrupted == 0 && result.seeds > 0);
  const Exit exit = !rows.empty() ? Exit::kRuleBroken
                    : complete    ? Exit::kPassed
                                  : Exit::kIncomplete;
  if (options.json) {
    PrintJson(result, rows);
    return exit;
  }
  const Palette palette = Palette::For(STDOUT_FILENO);
  std::cout << SummaryText(result, wall_seconds)
            << (exit == Exit::kRuleBroken
                    ? palette.Paint(Colour::kRed,
                                    "FAILED: " + Counted(rows.size(), "rule") + " broken")
                : exit == Exit::kPassed
                    ? palette.Paint(Colour::kGreen, "PASSED")
                    : palette.Paint(Colour::kYellow,
                                    "INCOMPLETE: stopped early, with no rule broken so far"))
            << "\n";
  return exit;
}

}  // namespace dejanet::cli
