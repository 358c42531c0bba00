#include "cli/report/finding.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/report/files.h"
#include "cli/report/timeline_text.h"

namespace dejanet {
namespace {

constexpr std::chrono::seconds kLongestShrink(30);

std::string FileNameFor(const ReplayFile& replay) {
  const std::string subject =
      replay.test.empty() ? std::filesystem::path(replay.scenario).stem().string() : replay.test;
  return absl::StrCat(FileStem(subject + "-" + replay.rule), "-seed", replay.seed, ".replay");
}

}  // namespace

Finding Investigate(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation) {
  Finding finding{failure};
  Violation& violation = finding.failure.violation;
  if (violation.rule == kNondeterminismRule) return finding;
  Playback playback = Play(scenario, source);
  if (!playback.result.violation || playback.result.violation->rule != violation.rule) {
    violation.detail +=
        "\nThe seed did not break this rule again, so something in the run is not deterministic.";
    return finding;
  }
  finding.steps_before = playback.timeline.steps();
  ReplayFile replay = investigation.subject;
  replay.seed = failure.seed;
  replay.rule = violation.rule;
  replay.record = playback.record;
  if (investigation.shrink) {
    ShrinkOptions options = *investigation.shrink;
    options.proceed = [&, deadline = std::chrono::steady_clock::now() + kLongestShrink] {
      const auto& proceed = investigation.shrink->proceed;
      return std::chrono::steady_clock::now() < deadline && (!proceed || proceed());
    };
    Recording shrunk = Shrink(scenario, playback.record, violation, options);
    ReplaySource shrunk_source(shrunk);
    if (Playback shorter = Play(scenario, shrunk_source); shorter.result.violation) {
      playback = std::move(shorter);
      replay.record = std::move(shrunk);
    }
  }
  violation = *playback.result.violation;
  finding.playback = std::move(playback);
  finding.record = replay.record;
  const std::string path = investigation.folder / FileNameFor(replay);
  finding.saved = WriteWholeFile(path, WriteReplayFile(replay));
  if (finding.saved.ok()) finding.replay_file = path;
  return finding;
}

std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette) {
  constexpr size_t kMostLines = 48;
  std::string text =
      std::string(what) + " broke " + ViolationText(finding.failure.violation, palette);
  if (finding.failure.count > 1)
    text += "So did " + Counted(finding.failure.count - 1, "other seed") + ".\n";
  if (!finding.playback) return text;
  const uint64_t steps = finding.steps();
  absl::StrAppend(
      &text, "In ", Counted(steps, "step"),
      steps < finding.steps_before ? ", cut down from " + WithCommas(finding.steps_before) : "",
      ":\n",
      TimelineText(finding.playback->timeline, finding.failure.violation,
                   {.most_lines = kMostLines, .palette = palette}));
  if (!finding.saved.ok()) text += Printable(std::string(finding.saved.message())) + "\n";
  return text;
}

}  // namespace dejanet
