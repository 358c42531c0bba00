#include "testing/dejanet_test.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "cli/report/files.h"
#include "cli/report/finding.h"
#include "cli/report/timeline_text.h"
#include "gtest/gtest-spi.h"
#include "scenarios/loop_judge.h"
#include "sim/drivers/sweep.h"

namespace dejanet::internal {
namespace {

constexpr uint64_t kDefaultSeeds = 100;

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

const testing::TestInfo& CurrentTest() {
  return *testing::UnitTest::GetInstance()->current_test_info();
}

std::string TestName() {
  return absl::StrCat(CurrentTest().test_suite_name(), ".", CurrentTest().name());
}

void FailTest(const std::string& message) {
  ADD_FAILURE_AT(CurrentTest().file(), CurrentTest().line()) << message;
}

// Turns a failed EXPECT or ASSERT into the run's violation.
class ExpectationCatcher final : private testing::ScopedFakeTestPartResultReporter {
 public:
  explicit ExpectationCatcher(Sim& sim)
      : ScopedFakeTestPartResultReporter(INTERCEPT_ALL_THREADS, nullptr), sim_(&sim) {}

 private:
  void ReportTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    sim_->Fail("expectation",
               absl::StrCat(result.file_name() == nullptr ? "unknown file" : result.file_name(),
                            ":", result.line_number(), ": ", result.summary()));
  }

  Sim* sim_;
};

std::string ReplayCommand(const std::string& setting) {
  const std::string target = Environment("TEST_TARGET");
  if (target.empty()) {
    return absl::StrCat(setting, " ", ShellWord(program_invocation_name),
                        " --gtest_filter=", ShellWord(TestName()));
  }
  return absl::StrCat("bazel test ", ShellWord(target), " --test_filter=", ShellWord(TestName()),
                      " --test_env=", setting);
}

void ReportPlayback(const std::string& what, const Playback& playback) {
  const std::optional<Violation>& violation = playback.result.violation;
  const std::string timeline = TimelineText(*playback.timeline, violation, {.most_lines = 400});
  if (violation)
    return FailTest(what + " broke " + ViolationText(*violation, {}) + "\n" + timeline);
  std::cout << timeline << what << " broke no rule\n";
}

void ReplayFromFile(const Scenario& scenario, const std::string& path) {
  const absl::StatusOr<std::string> text = ReadWholeFile(path);
  const absl::StatusOr<ReplayFile> replay = text.ok() ? ReadReplayFile(*text, path) : text.status();
  if (!replay.ok())
    return FailTest("DEJANET_REPLAY: " + Printable(std::string(replay.status().message())));
  if (replay->test != TestName()) GTEST_SKIP() << "the replay file is not of this test";
  ReplaySource source(replay->record);
  const Playback playback = Play(scenario, source);
  if (source.divergence()) std::cout << Printable(DivergenceText(*source.divergence())) << "\n";
  ReportPlayback("The replay", playback);
}

void ReportFailure(const Scenario& scenario, const SweepFailure& failure) {
  const std::string outputs = Environment("TEST_UNDECLARED_OUTPUTS_DIR");
  const absl::StatusOr<Finding> finding = Investigate(scenario, failure, {.test = TestName()},
                                                      outputs.empty() ? "dejanet-out" : outputs);
  std::string message =
      absl::StrCat("Seed ", failure.seed, " broke ", ViolationText(failure.violation, {}));
  if (!finding.ok()) {
    absl::StrAppend(&message, finding.status().message(), "\n");
  } else if (finding->playback) {
    absl::StrAppend(
        &message, "\n",
        TimelineText(*finding->playback->timeline, finding->playback->result.violation, {}),
        "\nSaved as ",
        outputs.empty() ? finding->replay_file
                        : std::filesystem::path(finding->replay_file).filename().string() +
                              " among the test's outputs",
        "\n");
  }
  FailTest(absl::StrCat(message, "Replay it:\n  ",
                        ReplayCommand(absl::StrCat("DEJANET_SEED=", failure.seed))));
}

// Nothing if the variable is unset. Fails the test if it is not a number from `least` up.
std::optional<uint64_t> NumberFrom(const char* variable, uint64_t least) {
  const std::string text = Environment(variable);
  uint64_t number = 0;
  if (text.empty()) return std::nullopt;
  if (absl::SimpleAtoi(text, &number) && number >= least) return number;
  FailTest(absl::StrCat(variable, ": \"", Printable(text), "\" is not a whole number from ", least,
                        " up"));
  return std::nullopt;
}

}  // namespace

void RunTestBody(void (*body)(Sim&)) {
  const Scenario scenario = WithLoopsJudged([body](Sim& sim) {
    const ExpectationCatcher catcher(sim);
    body(sim);
  });
  const std::optional<uint64_t> seed = NumberFrom("DEJANET_SEED", 0);
  const std::optional<uint64_t> seeds = NumberFrom("DEJANET_SEEDS", 1);
  if (testing::Test::HasFailure()) return;
  if (const std::string path = Environment("DEJANET_REPLAY"); !path.empty())
    return ReplayFromFile(scenario, path);
  if (seed) {
    SeededSource source(*seed);
    return ReportPlayback(absl::StrCat("Seed ", *seed), Play(scenario, source));
  }
  const SweepResult result = Sweep(scenario, {.seeds = {.count = seeds.value_or(kDefaultSeeds)}});
  for (const SweepFailure& failure : result.failures) ReportFailure(scenario, failure);
}

}  // namespace dejanet::internal
