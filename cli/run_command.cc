#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/loaded_replay.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/output_paths.h"
#include "dejanet/harness/baseline.h"
#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/real_time_search.h"
#include "dejanet/harness/report/junit.h"
#include "dejanet/harness/report/summary.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/harness/search.h"
#include "dejanet/os/files.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/file/spec.h"
#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/bytes_source.h"
#include "dejanet/sim/guest/shared_cpu.h"

namespace dejanet::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kDefaultSeeds = 100;
// Against a live broker.
constexpr size_t kSeedsAtOnce = 128;
constexpr size_t kRemoteSeedsAtOnce = 8;
constexpr uint64_t kEndless = uint64_t{1} << 62;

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
  const SeedRange share = all.Share((uint64_t{shard} + shards - 1) % shards, shards);
  if (share.count > 0) return share;
  return absl::InvalidArgumentError("--shard: " + options.shard + " of " +
                                    Counted(all.count, "seed") +
                                    " is no seed at all; use more seeds, or fewer shards");
}

absl::StatusOr<SearchPlan> PlanOf(const RunOptions& options, const Baseline& baseline) {
  const std::optional<Duration> time_limit =
      options.time_limit.empty() ? kForever : ParseDuration(options.time_limit);
  if (!time_limit || *time_limit == Duration::zero()) {
    return absl::InvalidArgumentError("--for: \"" + options.time_limit +
                                      "\" is not a duration such as 30s or 10m");
  }
  const absl::StatusOr<SeedRange> seeds = SeedsOf(options);
  if (!seeds.ok()) return seeds.status();
  SearchPlan plan{{.seeds = *seeds,
                   .jobs = options.jobs,
                   .keep_going = options.keep_going || options.update_known,
                   .baseline = baseline.findings(),
                   .rerun_arguments = options.arguments}};
  plan.time_limit = *time_limit;
  plan.open_ended = IsOpenEnded(options);
  if (options.guided) plan.corpus = options.corpus;
  if (options.seed || seeds->stride > 1) plan.extent = Extent::kPart;
  if (options.enumerate)
    plan.enumerate = {.departures = *options.enumerate, .width = options.width};
  if (options.fuzz_input.empty()) return plan;
  absl::StatusOr<std::string> input = ReadWholeFile(options.fuzz_input);
  if (!input.ok()) return input.status();
  plan.fuzz_input = *std::move(input);
  return plan;
}

absl::StatusOr<LoadedScenario> LoadAndCheckOutputs(const RunOptions& options) {
  absl::StatusOr<LoadedScenario> loaded = LoadOwnScenario(options.scenario, options.subjects);
  if (!loaded.ok()) return loaded;
  std::vector<std::string> inputs = InputsOf(*loaded);
  inputs.insert(inputs.end(), {options.fuzz_input, options.known});
  absl::Status outputs = CheckOutputs(
      {options.reports.html, options.reports.pcap, options.junit, options.summary}, inputs);
  if (!outputs.ok()) return outputs;
  if (options.guided && LiveBrokerOf(*loaded->spec) != nullptr) {
    return absl::InvalidArgumentError("--guided: runs against a live broker do not repeat");
  }
  return loaded;
}

void PrintFinding(const SearchOutcome& outcome, const Finding& finding, const RunOptions& options) {
  std::cout << FindingText(finding, outcome.NameOf(finding), Palette::For(STDOUT_FILENO));
  if (!finding.replay_file.empty()) {
    std::cout << "Replay it:\n  " << options.program << " replay " << ShellWord(finding.replay_file)
              << "\n";
  } else if (outcome.unit == "seed" && finding.seed_replays) {
    std::cout << "Replay it:\n  " << options.program << " replay " << ShellWord(options.scenario)
              << " --seed " << finding.failure.seed << "\n";
  }
  std::cout << "\n";
}

// The page and the capture are of the first failure, or else of the first seed.
absl::Status SaveReports(const LoadedScenario& loaded, const SearchOutcome& outcome,
                         const SearchPlan& plan, const ReportPaths& paths) {
  const ProgressLine progress([] { return "Saving the reports"; });
  const auto save = [&](auto source, const std::string& run) {
    return SaveRun(WithLoopsJudged(loaded.run), source, loaded.name + ", " + run,
                   {paths.html, paths.pcap});
  };
  for (const Finding& finding : outcome.findings) {
    if (finding.playback)
      return save(ReplaySource(finding.record),
                  absl::StrCat("from ", outcome.unit, " ", finding.failure.seed));
  }
  if (outcome.runs.seeds == 0) return absl::OkStatus();  // Even the first seed took too long.
  if (plan.fuzz_input) return save(BytesSource(*plan.fuzz_input), "a fuzzer's input");
  return save(SeededSource(plan.sweep.seeds.first), absl::StrCat("seed ", plan.sweep.seeds.first));
}

// With --summary, each finding's run has a page beside its replay file.
std::string PagePath(const Finding& finding, const RunOptions& options) {
  if (options.summary.empty() || finding.replay_file.empty()) return "";
  return std::filesystem::path(finding.replay_file).replace_extension(".html");
}

std::string JsonOf(const SearchOutcome& outcome, const Baseline& baseline,
                   const RunOptions& options) {
  std::vector<FailureRow> rows;
  for (const Finding& finding : outcome.findings) {
    rows.push_back(
        {finding.failure, finding.steps(), finding.replay_file, {}, PagePath(finding, options)});
  }
  return JsonText(outcome.runs, rows, outcome.shortfall,
                  {.known_unseen = baseline.Unseen(outcome.runs),
                   .complete = outcome.complete,
                   .has_occasions = true});
}

absl::Status SaveSummary(const LoadedScenario& loaded, const SearchOutcome& outcome,
                         const Baseline& baseline, const RunOptions& options) {
  if (options.summary.empty()) return absl::OkStatus();
  SweepSummary summary;
  absl::Status status = summary.Add(JsonOf(outcome, baseline, options), "");
  for (const Finding& finding : outcome.findings) {
    const std::string path = PagePath(finding, options);
    if (path.empty() || !finding.playback) continue;
    const std::string title = loaded.name + ", " + Counted(finding.steps(), "step");
    status.Update(WriteWholeFile(
        path, PageHtml(PageOf(finding.playback->timeline, {}, finding.failure.violation, title))));
  }
  const std::filesystem::path path = options.summary;
  status.Update(WriteWholeFile(path, summary.Html(path.parent_path())));
  return status;
}

std::string VerdictText(Exit exit, const SearchOutcome& outcome) {
  const Palette palette = Palette::For(STDOUT_FILENO);
  const size_t known = outcome.runs.known.size();
  if (exit == Exit::kPassed) {
    return palette.Paint(
        Colour::kGreen,
        known == 0 ? "PASSED" : "PASSED, but for " + Counted(known, "known finding"));
  }
  if (exit == Exit::kRuleBroken) {
    std::set<std::string> rules;
    for (const Finding& finding : outcome.findings) rules.insert(finding.failure.violation.rule);
    const size_t count = outcome.findings.size();
    return palette.Paint(Colour::kRed,
                         "FAILED: " + Counted(rules.size(), "rule") + " broken" +
                             (count > rules.size() ? ", in " + Counted(count, "finding") : ""));
  }
  if (outcome.complete)
    return palette.Paint(Colour::kYellow, "NO VERDICT: " + UntestedHeadline(outcome.shortfall));
  return palette.Paint(Colour::kYellow, "INCOMPLETE: stopped early, with no rule broken so far");
}

Exit PrintOutcome(const SearchOutcome& outcome, const Baseline& baseline, double seconds,
                  const RunOptions& options) {
  const bool tested = outcome.complete && outcome.shortfall.untested.empty();
  const Exit exit = !outcome.findings.empty() ? Exit::kRuleBroken
                    : tested                  ? Exit::kPassed
                                              : Exit::kIncomplete;
  const bool has_verdict = outcome.runs.Error() == nullptr;
  if (options.json) {
    if (has_verdict) std::cout << JsonOf(outcome, baseline, options);
    return exit;
  }
  for (const Finding& finding : outcome.findings) {
    if (!finding.failure.violation.is_error()) PrintFinding(outcome, finding, options);
  }
  if (has_verdict) {
    std::cout << SummaryText(outcome.runs, outcome.unit, seconds)
              << BaselineText(baseline, outcome.runs) << PrintableLines(outcome.caveat, "")
              << ShortfallText(outcome.shortfall) << VerdictText(exit, outcome) << "\n";
  }
  return exit;
}

SearchOutcome SearchAsSuits(const LoadedScenario& loaded, const SearchPlan& plan,
                            const Investigation& investigation) {
  const Scenario run = WithLoopsJudged(loaded.run);
  const scenario::LiveSpec* live = LiveBrokerOf(*loaded.spec);
  if (live == nullptr || plan.enumerate || plan.fuzz_input) {
    return Search(run, plan, [&](const Violation&) { return investigation; });
  }
  const size_t usual = live->address.is_loopback() ? kSeedsAtOnce : kRemoteSeedsAtOnce;
  return SearchInRealTime(run, plan, plan.sweep.jobs > 0 ? plan.sweep.jobs : usual, investigation);
}

Exit SearchAndReport(const LoadedScenario& loaded, const SearchPlan& plan, const Baseline& baseline,
                     const RunOptions& options) {
  const InterruptCatcher catcher;
  guest::SharedCpu::ShareCycleCounterTrap();
  if (options.json || !options.summary.empty()) MqttJudge::ReportOccasions();
  const Clock::time_point start = Clock::now();
  Investigation investigation{{.scenario = loaded.name, .files = loaded.files}, options.out};
  if (!options.no_shrink) investigation.shrink.emplace();
  const SearchOutcome outcome = SearchAsSuits(loaded, plan, investigation);
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();

  const SweepFailure* no_verdict = outcome.runs.Error();
  absl::Status error = no_verdict != nullptr ? ErrorOf(*no_verdict) : absl::OkStatus();
  error.Update(outcome.corpus);
  for (const Finding& finding : outcome.findings) error.Update(finding.saved);
  // Before the rest, which may take longer than a CI system waits after its SIGTERM.
  const absl::Status junit =
      options.junit.empty()
          ? absl::OkStatus()
          : WriteWholeFile(options.junit, JunitXml(loaded.name, outcome, error, seconds));
  Exit exit = PrintOutcome(outcome, baseline, seconds, options);
  absl::Status reports;
  if (no_verdict == nullptr) {
    reports = SaveReports(loaded, outcome, plan, options.reports);
    reports.Update(SaveSummary(loaded, outcome, baseline, options));
    if (options.update_known) reports.Update(baseline.Extend(outcome));
  }
  for (const absl::Status& status : {error, junit, reports}) {
    if (!status.ok()) exit = BadInput(status);
  }
  return exit;
}

}  // namespace

Exit RunCommand(const RunOptions& options) {
  // However this run ends, even by SIGKILL, an earlier run's result must not stand for it.
  const absl::Status junit =
      SaveErrorAsJunit(options.junit, absl::AbortedError("dejanet did not finish"));
  if (!junit.ok()) return BadInput(junit);
  const absl::StatusOr<Baseline> baseline = Baseline::Read(options.known, options.update_known);
  const absl::StatusOr<SearchPlan> plan =
      baseline.ok() ? PlanOf(options, *baseline) : baseline.status();
  const absl::StatusOr<LoadedScenario> loaded =
      plan.ok() ? LoadAndCheckOutputs(options) : plan.status();
  if (!loaded.ok()) {
    SaveErrorAsJunit(options.junit, loaded.status()).IgnoreError();
    return BadInput(loaded.status());
  }
  for (const std::string& warning : loaded->warnings) Warn(warning);
  for (const std::string& remark : loaded->remarks)
    (options.json ? std::cerr : std::cout) << Printable(remark) << std::endl;
  return SearchAndReport(*loaded, *plan, *baseline, options);
}

}  // namespace dejanet::cli
