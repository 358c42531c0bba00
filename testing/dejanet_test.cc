#include "dejanet/testing/dejanet_test.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dejanet/harness/baseline.h"
#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/registry.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/harness/search.h"
#include "dejanet/os/files.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"
#include "dejanet/testing/test_context.h"
#include "gtest/gtest-spi.h"

namespace dejanet {
namespace internal {
namespace {

constexpr uint64_t kDefaultSeeds = 100;
constexpr uint64_t kMostSeeds = 1'000'000'000'000;
constexpr std::string_view kExpectationRule = "expectation";

// One of the test cases among which a test's seeds are split.
struct Part {
  std::string test;  // "Suite.Name" of the whole.
  uint64_t index = 0;
  uint64_t count = 1;
};

// What was expected, in the words of the source and without the values, from GoogleTest's message.
// Empty if the message does not have it.
std::string ExpressionIn(absl::string_view message) {
  absl::ConsumePrefix(&message, "Failed\n");  // From C.
  const std::vector<absl::string_view> lines = absl::StrSplit(message, '\n');
  if (absl::StartsWith(message, "Expected equality of these values:")) {
    std::vector<absl::string_view> sides;
    for (const absl::string_view line : lines) {
      const bool is_side = absl::StartsWith(line, "  ") && !absl::StartsWith(line, "    Which is");
      if (is_side && sides.size() < 2) sides.push_back(line);
    }
    return absl::StrJoin(sides, "==");
  }
  absl::string_view line = lines.front();
  if (absl::ConsumePrefix(&line, "Value of: ")) {
    return absl::StrCat(absl::StrContains(message, "\nExpected: false") ? "!" : "", line);
  }
  if (!absl::ConsumePrefix(&line, "Expected: ")) return "";
  return std::string(line.substr(0, line.find(", actual: ")));
}

// The test and the expression, or else its place, in characters that a baseline can hold.
std::string VariantOf(const std::string& test, const testing::TestPartResult& result) {
  constexpr size_t kLongest = 80;
  std::string what = ExpressionIn(result.summary());
  if (what.empty() && result.file_name() != nullptr) {
    what = absl::StrCat(std::filesystem::path(result.file_name()).filename().string(), ":",
                        result.line_number());
  }
  const uint64_t hash = Name(what).hash();
  std::erase_if(what, absl::ascii_isspace);
  std::ranges::replace_if(what, [](char c) { return !absl::ascii_isgraph(c) || c == '#'; }, '_');
  if (what.size() > kLongest) what = what.substr(0, kLongest) + "..." + HashText(hash);
  return test + "/" + what;
}

// Turns a failed EXPECT or ASSERT into the run's violation.
class ExpectationCatcher final : private testing::ScopedFakeTestPartResultReporter {
 public:
  ExpectationCatcher(Sim& sim, const std::string& test)
      : ScopedFakeTestPartResultReporter(INTERCEPT_ALL_THREADS, nullptr),
        sim_(&sim),
        test_(&test) {}

 private:
  void ReportTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    const char* file = result.file_name() == nullptr ? "unknown file" : result.file_name();
    sim_->Fail({.rule = std::string(kExpectationRule),
                .detail = absl::StrCat(file, ":", result.line_number(), ": ", result.summary()),
                .variant = VariantOf(*test_, result)});
  }

  Sim* sim_;
  const std::string* test_;
};

void ReportShortfall(const Shortfall& shortfall) {
  std::cout << ShortfallText({.warnings = shortfall.warnings});
  if (shortfall.untested.empty()) return;
  FailTest("No verdict: " + UntestedHeadline(shortfall) + "\n" +
           ShortfallText({shortfall.untested}));
}

void PlayOne(const Scenario& scenario, ChoiceSource& source, const std::string& what,
             Extent extent) {
  const Playback playback =
      PlayHere(scenario, source, NumberFrom("DEJANET_BREAK_AT", 1).value_or(0));
  const std::optional<Violation>& violation = playback.result.violation;
  const std::string timeline =
      TimelineText(playback.timeline, violation, {.most_lines = 400, .event_numbers = true});
  if (violation) return FailTest(what + " broke " + ViolationText(*violation, {}) + timeline);
  SweepResult result;
  result.Add(1, playback.result);
  std::cout << timeline << OneRunText(result, extent) << what << " broke no rule\n";
  ReportShortfall(ShortfallOf(result, extent));
}

void Replay(const Scenario& scenario) {
  const std::optional<ReplayFile> replay = ReplayForThisTest();
  if (!replay) return;
  ReplaySource source(replay->record);
  // Shrinking another rule's failure drops steps that the test's expectations may count on.
  const bool workload_cut = !replay->record.others_taken && replay->rule != kExpectationRule;
  const Scenario judged = [&](Sim& sim) {
    if (workload_cut) sim.Waive(std::string(kExpectationRule));
    scenario(sim);
  };
  PlayOne(judged, source, "The replay", ExtentOf(replay->record));
  if (source.divergence()) std::cout << Printable(DivergenceText(*source.divergence())) << "\n";
}

bool IsOn(const char* variable) { return NumberFrom(variable, 0, 1) == 1U; }

Duration TimeLimit() {
  const std::string text = Environment("DEJANET_FOR");
  const std::optional<Duration> limit = text.empty() ? kForever : ParseDuration(text);
  if (!limit || *limit == Duration::zero()) {
    FailTest("DEJANET_FOR: \"" + Printable(text) + "\" is not a duration such as 30s or 10m");
  }
  return limit.value_or(kForever);
}

SearchPlan PlanFor(const Part& part) {
  const Duration time_limit = TimeLimit();
  const std::optional<uint64_t> seeds = NumberFrom("DEJANET_SEEDS", 1, kMostSeeds);
  const bool open_ended = time_limit != kForever && !seeds;
  const uint64_t count = seeds.value_or(open_ended ? kMostSeeds : kDefaultSeeds);
  // Bazel numbers the runs of --runs_per_test from 1 in this variable.
  const uint64_t run = NumberFrom("TEST_RANDOM_SEED", 1, 1'000'000).value_or(1);
  SearchPlan plan{{.seeds = SeedRange{1 + (run - 1) * count, count}.Share(part.index, part.count),
                   .rerun_arguments = testing::internal::GetArgvs()}};
  plan.sweep.rerun_arguments.push_back("--gtest_filter=" + part.test);
  plan.sweep.keep_going = IsOn("DEJANET_KEEP_GOING") || IsOn("DEJANET_UPDATE_KNOWN");
  plan.sweep.jobs = static_cast<int>(NumberFrom("DEJANET_JOBS", 1, 1000).value_or(0));
  plan.time_limit = time_limit;
  plan.open_ended = open_ended;
  const std::filesystem::path corpus = Environment("DEJANET_CORPUS");
  if (IsOn("DEJANET_GUIDED") || !corpus.empty()) {
    plan.corpus = corpus.empty() ? corpus : corpus / FileStem(part.test);
  }
  if (part.count > 1) plan.extent = Extent::kPart;
  if (const auto departures = NumberFrom("DEJANET_ENUMERATE", 0, 100))
    plan.enumerate = {static_cast<int>(*departures)};
  if (const std::string path = Environment("DEJANET_FUZZ_INPUT"); !path.empty()) {
    const absl::StatusOr<std::string> input = ReadWholeFile(path);
    if (!input.ok())
      FailTest("DEJANET_FUZZ_INPUT: " + Printable(std::string(input.status().message())));
    plan.fuzz_input = input.value_or("");
  }
  return plan;
}

// A check of the user's own may count on every step of the workload, and a monitor's does not.
ShrinkOptions ShrinkOptionsFor(const Violation& violation) {
  ShrinkOptions options{.keep_workload = FindRule(violation.rule) == nullptr};
  if (violation.rule != kExpectationRule) return options;
  options.is_same_failure = [place = violation.detail.substr(0, violation.detail.find(": ") + 1)](
                                const Violation& other) { return other.detail.starts_with(place); };
  return options;
}

// Puts a page and a capture beside the replay file, and says where all three are.
std::string SaveReports(const Scenario& scenario, const Finding& finding, const std::string& test) {
  ReplaySource source(finding.record);
  std::filesystem::path file = finding.replay_file;
  const absl::Status saved = SaveRun(
      scenario, source, test, {file.replace_extension(".html"), file.replace_extension(".pcap")});
  return absl::StrCat("Saved as ", WhereSaved(finding.replay_file),
                      saved.ok() ? ", with an .html page and a .pcap capture"
                                 : "\n" + Printable(std::string(saved.message())),
                      "\n");
}

// Returns the signal that cut the search short, or 0.
int SearchAndReport(const Scenario& scenario, SearchPlan plan, const std::string& test) {
  const std::string known = Environment("DEJANET_KNOWN");
  const bool updates = IsOn("DEJANET_UPDATE_KNOWN");
  const absl::StatusOr<Baseline> baseline =
      updates && known.empty()
          ? absl::InvalidArgumentError("DEJANET_UPDATE_KNOWN needs DEJANET_KNOWN")
          : Baseline::Read(known, updates);
  if (!baseline.ok()) {
    FailTest(Printable(std::string(baseline.status().message())));
    return 0;
  }
  plan.sweep.baseline = baseline->findings();
  const bool shrinks = !IsOn("DEJANET_NO_SHRINK");
  const InterruptCatcher catcher;
  const SearchOutcome outcome = Search(scenario, plan, [&](const Violation& violation) {
    Investigation investigation{{.test = test}, OutputFolder()};
    if (shrinks) investigation.shrink = ShrinkOptionsFor(violation);
    return investigation;
  });
  absl::Status saved = outcome.corpus;
  if (updates && outcome.runs.Error() == nullptr) saved.Update(baseline->Extend(outcome));
  if (!saved.ok()) FailTest(Printable(std::string(saved.message())));
  for (const Finding& finding : outcome.findings) {
    std::string message = FindingText(finding, outcome.NameOf(finding), {});
    if (!finding.replay_file.empty()) message += SaveReports(scenario, finding, test);
    if (outcome.unit == "seed" && finding.seed_replays) {
      absl::StrAppend(&message, "Replay the whole seed:\n  ",
                      RerunCommand(test, absl::StrCat("DEJANET_SEED=", finding.failure.seed)));
    }
    FailTest(message);
  }
  if (outcome.findings.empty()) {
    std::cout << SummaryText(outcome.runs, outcome.unit) << BaselineText(*baseline, outcome.runs)
              << PrintableLines(outcome.caveat, "");
    if (!outcome.complete) FailTest("Stopped early, with no rule broken so far");
    if (outcome.complete) ReportShortfall(outcome.shortfall);
  }
  return CaughtSignal();
}

void RunPart(const std::function<void(Sim&)>& body, const Part& part) {
  ReserveStandardDescriptors();
  const Scenario scenario = WithLoopsJudged([&](Sim& sim) {
    const ExpectationCatcher catcher(sim, part.test);
    body(sim);
  });
  const std::optional<uint64_t> seed = NumberFrom("DEJANET_SEED", 0);
  const SearchPlan plan = PlanFor(part);
  if (testing::Test::HasFailure()) return;
  if (!Environment("DEJANET_REPLAY").empty()) return Replay(scenario);
  if (seed) {
    SeededSource source(*seed);
    return PlayOne(scenario, source, absl::StrCat("Seed ", *seed), Extent::kPart);
  }
  if (!Environment("DEJANET_BREAK_AT").empty())
    return FailTest("DEJANET_BREAK_AT takes effect only with DEJANET_SEED or DEJANET_REPLAY");
  // The signal was meant for the whole program, so the tests that follow must not start.
  if (const int signal = SearchAndReport(scenario, plan, part.test); signal != 0) {
    std::cout.flush();
    std::raise(signal);
  }
}

// GoogleTest gives each case to one shard, so a sharded test needs a case for each. Anything that
// picks a test by name, or does not run seeds, needs the one plain case. No case is without a seed.
uint64_t PartCount(const std::string& test) {
  for (const char* name : {"TESTBRIDGE_TEST_ONLY", "DEJANET_SEED", "DEJANET_REPLAY",
                           "DEJANET_ENUMERATE", "DEJANET_FUZZ_INPUT"}) {
    if (!Environment(name).empty()) return 1;
  }
  // A test cannot fail yet, so a bad number is left for it to report.
  const auto number = [](const char* variable, uint64_t usual) {
    const uint64_t value = std::strtoull(Environment(variable).c_str(), nullptr, 10);
    return value == 0 ? usual : value;
  };
  const uint64_t count =
      std::min(number("TEST_TOTAL_SHARDS", 1), number("DEJANET_SEEDS", kDefaultSeeds));
  return count > 1 && FilterNeedsPlainName(test) ? 1 : count;
}

class SeededTest final : public testing::Test {
 public:
  SeededTest(std::function<void(Sim&)> body, Part part)
      : body_(std::move(body)), part_(std::move(part)) {}

 private:
  void TestBody() override { RunPart(body_, part_); }

  std::function<void(Sim&)> body_;
  Part part_;
};

}  // namespace

bool RegisterSeededTest(const char* suite, const char* name, const char* file, int line,
                        const std::function<void(Sim&)>& body) {
  FailIfFilterMatchesNothing();
  const std::string test = absl::StrCat(suite, ".", name);
  const uint64_t count = PartCount(test);
  for (uint64_t index = 0; index < count; ++index) {
    const Part part{test, index, count};
    const std::string case_name = count == 1 ? name : absl::StrCat(name, "/", index);
    // As a plain Test, so that the suite may have ordinary TESTs too.
    testing::RegisterTest(suite, case_name.c_str(), nullptr, nullptr, file, line,
                          [body, part]() -> testing::Test* { return new SeededTest(body, part); });
  }
  return true;
}

}  // namespace internal

void RunSeeds(const std::function<void(Sim&)>& body) {
  internal::RunPart(body, {internal::CurrentTestName()});
}

}  // namespace dejanet
