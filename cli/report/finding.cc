#include "cli/report/finding.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/report/files.h"
#include "cli/report/rules.h"

namespace dejanet {
namespace {

std::string FileNameFor(const ReplayFile& replay) {
  constexpr size_t kLongestStem = 160;
  const std::string subject =
      replay.test.empty() ? std::filesystem::path(replay.scenario).stem().string() : replay.test;
  std::string stem = absl::StrCat(subject, "-", replay.rule).substr(0, kLongestStem);
  std::replace_if(
      stem.begin(), stem.end(),
      [](unsigned char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  return absl::StrCat(stem, "-seed", replay.seed, ".replay");
}

}  // namespace

Playback Play(const Scenario& scenario, ChoiceSource& source) {
  auto timeline = std::make_unique<Timeline>();
  RecordingSource recorder(source);
  RunResult result = RunOnce(
      [&](Sim& sim) {
        timeline->Follow(sim);
        scenario(sim);
      },
      recorder);
  return {std::move(result), std::move(timeline), recorder.record()};
}

absl::StatusOr<Finding> Investigate(const Scenario& scenario, const SweepFailure& failure,
                                    ReplayFile subject, const std::filesystem::path& folder) {
  Finding finding{failure};
  if (failure.violation.rule == kCrashRule || failure.violation.rule == kHangRule) return finding;
  SeededSource source(failure.seed);
  subject.record = finding.playback.emplace(Play(scenario, source)).record;
  subject.seed = failure.seed;
  subject.rule = failure.violation.rule;
  finding.replay_file = folder / FileNameFor(subject);
  if (absl::Status saved = WriteWholeFile(finding.replay_file, WriteReplayFile(subject));
      !saved.ok())
    return saved;
  return finding;
}

std::string DivergenceText(const std::string& first_missing_draw) {
  return "the run has changed since it was recorded: the file lacks " + first_missing_draw +
         "; that draw and others like it get calm answers";
}

std::string ViolationText(const Violation& violation, const Palette& palette) {
  std::string text = palette.Paint(Colour::kRed, "rule " + Printable(violation.rule));
  const Rule* rule = FindRule(violation.rule);
  if (rule != nullptr && !rule->statement.empty())
    text += " [" + std::string(rule->statement) + "]";
  if (rule != nullptr) text += ": " + std::string(rule->summary);
  return text + "\n" + PrintableLines(violation.detail, "  ");
}

}  // namespace dejanet
