#include "cli/report/finding.h"

#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/report/files.h"
#include "cli/report/summary.h"
#include "cli/report/timeline_text.h"
#include "model/explore/search.h"

namespace dejanet {
namespace {

bool HasSameSubject(const std::string& path, const ReplayFile& subject) {
  const absl::StatusOr<ReplayFile> old = ReadReplayFile(ReadWholeFile(path).value_or(""), path);
  return old.ok() && old->test == subject.test && old->scenario == subject.scenario &&
         old->files == subject.files;
}

// Two scenarios may have one name. The second to come gets a digest of its files as well.
void ChooseFile(const Investigation& investigation, const std::string& run, Finding& finding) {
  const ReplayFile& subject = investigation.subject;
  const std::string name =
      subject.test.empty() ? std::filesystem::path(subject.scenario).stem().string() : subject.test;
  const std::string stem =
      investigation.folder / (FileStem(name + "-" + finding.failure.violation.rule) + "-" + run);
  std::error_code ignored;  // Writing the file reports the same cause.
  std::filesystem::create_directories(investigation.folder, ignored);
  finding.replay_file = stem + ".replay";
  finding.file_is_new = CreateNewFile(finding.replay_file);
  if (finding.file_is_new || !std::filesystem::exists(finding.replay_file, ignored) ||
      HasSameSubject(finding.replay_file, subject)) {
    return;
  }
  finding.replay_file = absl::StrCat(
      stem, "-", HashText(explore::FingerprintOf(WriteReplayFile(subject))), ".replay");
  finding.file_is_new = CreateNewFile(finding.replay_file);
}

absl::Status Write(const Finding& finding, ReplayFile replay) {
  replay.seed = finding.failure.seed;
  replay.rule = finding.failure.violation.rule;
  replay.record = finding.record;
  return WriteWholeFile(finding.replay_file, WriteReplayFile(replay));
}

bool Breaks(const Playback& playback, const std::string& rule) {
  return playback.result.violation && playback.result.violation->rule == rule;
}

}  // namespace

Finding SaveFinding(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation, const std::string& run) {
  Finding finding{failure};
  Violation& violation = finding.failure.violation;
  if (violation.rule == kNondeterminismRule || IsError(violation)) return finding;
  Playback playback = Play(scenario, source);
  if (const std::optional<Violation>& again = playback.result.violation; again && IsError(*again)) {
    finding.saved = absl::AbortedError("cannot save the finding: " + again->detail);
    return finding;
  }
  if (!Breaks(playback, violation.rule)) {
    violation.detail +=
        "\nThe seed did not break this rule again, so something in the run is not deterministic.";
    return finding;
  }
  violation = *playback.result.violation;
  finding.steps_before = playback.timeline.steps();
  finding.record = playback.record;
  finding.playback = std::move(playback);
  ChooseFile(investigation, run, finding);
  finding.saved = Write(finding, investigation.subject);
  if (finding.saved.ok()) return finding;
  if (finding.file_is_new) std::remove(finding.replay_file.c_str());
  finding.replay_file.clear();
  return finding;
}

void ShrinkFinding(const Scenario& scenario, const Investigation& investigation,
                   const std::function<bool()>& proceed, Finding& finding) {
  if (!finding.playback || !investigation.shrink || !proceed()) return;
  Violation& violation = finding.failure.violation;
  ShrinkOptions options = *investigation.shrink;
  options.proceed = proceed;
  Recording shrunk = Shrink(scenario, finding.record, violation, options);
  ReplaySource source(shrunk);
  Playback shorter = Play(scenario, source);
  if (!Breaks(shorter, violation.rule)) return;
  violation = *shorter.result.violation;
  finding.record = std::move(shrunk);
  finding.playback = std::move(shorter);
  if (!finding.replay_file.empty()) finding.saved = Write(finding, investigation.subject);
}

std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette) {
  constexpr size_t kMostLines = 48;
  std::string text =
      std::string(what) + " broke " + ViolationText(finding.failure.violation, palette);
  if (finding.failure.count > 1)
    text += "So did " + Counted(finding.failure.count - 1, "other seed") + ".\n";
  if (!finding.saved.ok()) text += Printable(std::string(finding.saved.message())) + "\n";
  if (!finding.playback) return text;
  const uint64_t steps = finding.steps();
  absl::StrAppend(
      &text, "In ", Counted(steps, "step"),
      steps < finding.steps_before ? ", cut down from " + WithCommas(finding.steps_before) : "",
      ":\n",
      TimelineText(finding.playback->timeline, finding.failure.violation,
                   {.most_lines = kMostLines, .palette = palette}));
  return text;
}

}  // namespace dejanet
