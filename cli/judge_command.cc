#include "dejanet/cli/judge_command.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/output_paths.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/capture/judge.h"
#include "dejanet/scenarios/file/read_guest.h"

namespace dejanet::cli {
namespace {

absl::StatusOr<capture::Options> CaptureOptionsOf(const JudgeOptions& options) {
  capture::Options judging{.judges_clients = !options.broker_only};
  judging.ports.insert(judging.ports.end(), options.ports.begin(), options.ports.end());
  if (!options.key_log.empty()) {
    absl::StatusOr<std::string> text = ReadTextFile(options.key_log);
    if (!text.ok()) return text.status();
    judging.key_log = *std::move(text);
  }
  if (options.promise.empty()) return judging;
  const absl::StatusOr<std::string> text = ReadTextFile(options.promise);
  if (!text.ok()) return text.status();
  config::Document document(
      *text, options.promise);  // NOLINT(misc-const-correctness): it records mistakes.
  judging.promise = scenario::ReadWirePromise(document.root());
  if (!document.status().ok()) return document.status();
  return judging;
}

std::string FramesText(const capture::Finding& finding) {
  constexpr size_t kMostShown = 20;
  const auto shown = std::span(finding.frames).first(std::min(kMostShown, finding.frames.size()));
  return absl::StrCat(shown.size() == 1 ? "Frame " : "Frames ", absl::StrJoin(shown, ", "),
                      finding.frames.size() > kMostShown
                          ? absl::StrCat(" and more (", Counted(finding.count, "time"), ")")
                          : "");
}

void PrintText(const capture::Report& report, const SweepResult& result, Exit exit) {
  const Palette palette = Palette::For(STDOUT_FILENO);
  for (const capture::Finding& finding : report.findings) {
    std::cout << FramesText(finding) << " broke " << ViolationText(finding.violation, palette)
              << "\n";
  }
  for (const capture::Finding& advice : report.advice) {
    std::cout << "Advice. " << FramesText(advice) << " may have broken "
              << ViolationText(advice.violation, palette) << "\n";
  }
  std::cout << Counted(report.frames, "frame") << " over "
            << RoughDuration(result.virtual_time.count()) << ".\n"
            << OneRunText(result, Extent::kShrunk);
  if (exit == Exit::kRuleBroken) {
    std::cout << palette.Paint(Colour::kRed,
                               "FAILED: " + Counted(report.findings.size(), "finding"));
  } else if (exit == Exit::kPassed) {
    std::cout << palette.Paint(Colour::kGreen, "PASSED");
  } else {
    std::cout << palette.Paint(
        Colour::kYellow,
        "NO VERDICT: it has no MQTT connection that can be judged; see --port and --keylog");
  }
  std::cout << "\n";
}

std::vector<FailureRow> RowsOf(const std::vector<capture::Finding>& findings) {
  std::vector<FailureRow> rows;
  rows.reserve(findings.size());
  for (const capture::Finding& each : findings) {
    rows.push_back(
        {.failure = {.violation = each.violation, .count = each.count}, .frames = each.frames});
  }
  return rows;
}

}  // namespace

Exit JudgeCommand(const JudgeOptions& options) {
  const absl::Status outputs =
      CheckOutputs({options.html}, {options.file, options.key_log, options.promise});
  if (!outputs.ok()) return BadInput(outputs);
  absl::StatusOr<capture::Options> judging = CaptureOptionsOf(options);
  if (!judging.ok()) return BadInput(judging.status());
  Timeline timeline;
  if (!options.html.empty()) judging->observer = &timeline;
  const absl::StatusOr<capture::Report> report = capture::Judge(options.file, *judging);
  if (!report.ok()) return BadInput(report.status());

  const SweepResult result{.virtual_time = report->length, .coverage = report->coverage};
  const bool judged = std::ranges::any_of(report->coverage.counts,
                                          [](const auto& count) { return count.second > 0; });
  const Exit exit = !report->findings.empty() ? Exit::kRuleBroken
                    : judged                  ? Exit::kPassed
                                              : Exit::kIncomplete;
  if (options.json) {
    std::cout << JsonText(result, RowsOf(report->findings), {}, {RowsOf(report->advice)});
  } else {
    PrintText(*report, result, exit);
  }
  if (options.html.empty()) return exit;
  std::optional<Violation> first;
  if (!report->findings.empty()) first = report->findings.front().violation;
  const absl::Status saved =
      WriteWholeFile(options.html, PageHtml(PageOf(timeline, {}, first, options.file)));
  return saved.ok() ? exit : BadInput(saved);
}

}  // namespace dejanet::cli
