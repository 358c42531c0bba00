#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/junit.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/report/files.h"
#include "cli/report/run_files.h"
#include "cli/report/search.h"
#include "cli/report/summary.h"
#include "scenarios/loop_judge.h"
#include "scenarios/scenario_file.h"
#include "sim/drivers/bytes_source.h"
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

// With no number of seeds, the time limit is the plan and no shortfall.
bool IsOpenEnded(const RunOptions& options) {
  return !options.time_limit.empty() && !options.seeds && !options.seed && !options.enumerate;
}

absl::StatusOr<SeedRange> SeedsOf(const RunOptions& options) {
  const SeedRange all{.first = options.seed.value_or(1),
                      .count = options.seed           ? 1
                               : IsOpenEnded(options) ? kEndless
                                                      : options.seeds.value_or(kDefaultSeeds)};
  if (options.shard.empty()) return all;
  const std::pair<std::string, std::string> words =
      absl::StrSplit(options.shard, absl::MaxSplits('/', 1));
  uint32_t shard = 0;
  uint32_t shards = 0;
  if (!absl::SimpleAtoi(words.first, &shard) || !absl::SimpleAtoi(words.second, &shards) ||
      shards == 0 || shard > shards) {
    return absl::InvalidArgumentError("--shard: \"" + options.shard +
                                      "\" is not I/N with I at most N, such as 2/8");
  }
  // Shard 0 is shard N, so that schedulers may count from either 0 or 1.
  return all.Share((uint64_t{shard} + shards - 1) % shards, shards);
}

absl::StatusOr<SearchPlan> PlanOf(const RunOptions& options) {
  const absl::StatusOr<SeedRange> seeds = SeedsOf(options);
  if (!seeds.ok()) return seeds.status();
  SearchPlan plan{{.seeds = *seeds,
                   .jobs = options.jobs,
                   .keep_going = options.keep_going,
                   .rerun_arguments = options.arguments}};
  if (options.enumerate)
    plan.enumerate = {.departures = *options.enumerate, .width = options.width};
  if (options.fuzz_input.empty()) return plan;
  absl::StatusOr<std::string> input = ReadWholeFile(options.fuzz_input);
  if (!input.ok()) return input.status();
  plan.fuzz_input = *std::move(input);
  return plan;
}

SearchOutcome SearchWithProgress(const LoadedScenario& loaded, SearchPlan plan,
                                 const RunOptions& options, Duration time_limit) {
  const Clock::time_point start = Clock::now();
  ProgressLine progress;
  std::signal(SIGINT, [](int) { interrupted = 1; });
  const std::string of_all = options.enumerate ? " runs"
                             : IsOpenEnded(options)
                                 ? " seeds"
                                 : " of " + Counted(plan.sweep.seeds.count, "seed");
  plan.sweep.proceed = [&](const SweepResult& so_far) {
    progress.Update([&] {
      const auto rate =
          static_cast<uint64_t>(static_cast<double>(so_far.seeds) / SecondsSince(start));
      return absl::StrCat(WithCommas(so_far.seeds), of_all, ", ", WithCommas(rate), " a second, ",
                          Counted(so_far.failures.size(), "rule"), " broken");
    });
    return interrupted == 0 && Clock::now() - start < time_limit;
  };
  return Search(WithLoopsJudged(loaded.run), plan, [&](const Violation& violation) {
    Investigation investigation{{.scenario = loaded.name, .files = loaded.files}, options.out};
    if (options.no_shrink) return investigation;
    investigation.shrink = {.proceed = [&progress, rule = violation.rule] {
      progress.Update([&] { return "Shrinking a run that broke " + Printable(rule); });
      return interrupted == 0;
    }};
    return investigation;
  });
}

void PrintFinding(const SearchOutcome& outcome, const Finding& finding, const RunOptions& options) {
  std::cout << FindingText(finding, outcome.NameOf(finding), Palette::For(STDOUT_FILENO));
  if (!finding.replay_file.empty()) {
    std::cout << "Replay it:\n  " << options.program << " replay " << ShellWord(finding.replay_file)
              << "\n";
  } else if (outcome.unit == "seed") {
    std::cout << "Replay it:\n  " << options.program << " replay " << ShellWord(options.scenario)
              << " --seed " << finding.failure.seed << "\n";
  }
  std::cout << "\n";
}

// The page and the capture are of the first failure, or else of the first seed.
absl::Status SaveReports(const LoadedScenario& loaded, const SearchOutcome& outcome,
                         const SearchPlan& plan, const ReportPaths& paths) {
  const auto save = [&](auto source, const std::string& run) {
    return SaveRun(WithLoopsJudged(loaded.run), source, loaded.name + ", " + run,
                   {paths.html, paths.pcap});
  };
  for (const Finding& finding : outcome.findings) {
    if (finding.playback)
      return save(ReplaySource(finding.record),
                  absl::StrCat("from ", outcome.unit, " ", finding.failure.seed));
  }
  if (plan.fuzz_input) return save(BytesSource(*plan.fuzz_input), "a fuzzer's input");
  return save(SeededSource(plan.sweep.seeds.first), absl::StrCat("seed ", plan.sweep.seeds.first));
}

void PrintAsJson(const SearchOutcome& outcome) {
  std::vector<FailureRow> rows;
  for (const Finding& finding : outcome.findings) {
    if (!finding.saved.ok()) Warn(std::string(finding.saved.message()));
    rows.push_back({finding.failure, finding.steps(), finding.replay_file});
  }
  PrintJson(outcome.runs, rows);
}

std::string VerdictText(Exit exit, size_t rules_broken) {
  const Palette palette = Palette::For(STDOUT_FILENO);
  if (exit == Exit::kPassed) return palette.Paint(Colour::kGreen, "PASSED");
  if (exit == Exit::kRuleBroken)
    return palette.Paint(Colour::kRed, "FAILED: " + Counted(rules_broken, "rule") + " broken");
  return palette.Paint(Colour::kYellow, "INCOMPLETE: stopped early, with no rule broken so far");
}

}  // namespace

Exit RunCommand(const RunOptions& options) {
  const std::optional<Duration> time_limit =
      options.time_limit.empty() ? kForever : ParseDuration(options.time_limit);
  if (!time_limit || *time_limit == Duration::zero()) {
    return BadInput(absl::InvalidArgumentError("--for: \"" + options.time_limit +
                                               "\" is not a duration such as 30s or 10m"));
  }
  const absl::StatusOr<SearchPlan> plan = PlanOf(options);
  if (!plan.ok()) return BadInput(plan.status());
  const absl::StatusOr<LoadedScenario> loaded = LoadScenario(options.scenario);
  if (!loaded.ok()) return BadInput(loaded.status());
  for (const std::string& warning : loaded->warnings) Warn(warning);

  const Clock::time_point start = Clock::now();
  const SearchOutcome outcome = SearchWithProgress(*loaded, *plan, options, *time_limit);
  if (const SweepFailure* error = outcome.runs.GuestError()) {
    if (!options.json) {
      for (const Finding& finding : outcome.findings) {
        if (finding.playback) PrintFinding(outcome, finding, options);
      }
    }
    return BadInput(GuestErrorOf(*error));
  }
  const bool complete =
      outcome.complete || (IsOpenEnded(options) && interrupted == 0 && outcome.runs.seeds > 0);
  const Exit exit = !outcome.findings.empty() ? Exit::kRuleBroken
                    : complete                ? Exit::kPassed
                                              : Exit::kIncomplete;
  const double seconds = SecondsSince(start);
  if (options.json) {
    PrintAsJson(outcome);
  } else {
    for (const Finding& finding : outcome.findings) PrintFinding(outcome, finding, options);
    std::cout << SummaryText(outcome.runs, outcome.unit, seconds)
              << PrintableLines(outcome.caveat, "") << VerdictText(exit, outcome.findings.size())
              << "\n";
  }
  absl::Status saved = SaveReports(*loaded, outcome, *plan, options.reports);
  if (!options.junit.empty())
    saved.Update(WriteWholeFile(options.junit, JunitXml(loaded->name, outcome, complete, seconds)));
  return saved.ok() ? exit : BadInput(saved);
}

}  // namespace dejanet::cli
