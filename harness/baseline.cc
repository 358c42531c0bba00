#include "dejanet/harness/baseline.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"

namespace dejanet {

absl::StatusOr<Baseline> Baseline::Read(const std::string& path, bool may_be_new) {
  Baseline baseline;
  if (path.empty()) return baseline;
  baseline.path_ = path;
  std::error_code ignored;  // Reading it reports the same cause.
  if (may_be_new && !std::filesystem::exists(path, ignored)) {
    baseline.text_ = "# Known findings, which fail no run. Delete a line once its bug is fixed.\n";
    return baseline;
  }
  absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  baseline.text_ = *std::move(text);
  int number = 0;
  for (absl::string_view line :
       absl::StrSplit(absl::StripPrefix(baseline.text_, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (!std::ranges::all_of(line, absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, ":", number, ": expected one finding, such as message-lost/after-restart, in ",
          "plain ASCII; begin a comment with #"));
    }
    if (!line.empty()) baseline.findings_.emplace(line);
  }
  return baseline;
}

std::vector<std::string> Baseline::Unseen(const SweepResult& runs) const {
  FindingSet unseen = findings_;
  for (const SweepFailure& each : runs.known) unseen.erase(each.violation.finding());
  return {unseen.begin(), unseen.end()};
}

absl::Status Baseline::Extend(const SearchOutcome& outcome) const {
  std::map<std::string, std::string> lines;
  const auto add = [&](const Violation& violation) {
    if (violation.rule == kNondeterminismRule || findings_.contains(violation.finding())) return;
    lines[violation.finding()] = Printable(violation.detail.substr(0, violation.detail.find('\n')));
  };
  // As they were found, and as they were shrunk, which may have dropped a circumstance.
  for (const SweepFailure& each : outcome.runs.failures) add(each.violation);
  for (const Finding& each : outcome.findings) add(each.failure.violation);
  std::string text = text_;
  const char* line_end = text.find('\r') == std::string::npos ? "\n" : "\r\n";
  if (!text.empty() && !text.ends_with('\n')) text += line_end;
  for (const auto& [finding, example] : lines)
    absl::StrAppend(&text, finding, "  # ", example, line_end);
  return WriteWholeFile(path_, text);
}

std::string BaselineText(const Baseline& baseline, const SweepResult& runs) {
  std::string text = runs.known.empty() ? "" : "Known findings:\n";
  for (const SweepFailure& each : runs.known) {
    absl::StrAppend(&text, "  ", Printable(each.violation.finding()), " in ",
                    Counted(each.count, "run"), "\n");
  }
  const std::vector<std::string> unseen = baseline.Unseen(runs);
  if (!unseen.empty()) text += "Known, but gone or not reached in these runs:\n";
  for (const std::string& finding : unseen) text += "  " + finding + "\n";
  return text;
}

}  // namespace dejanet
