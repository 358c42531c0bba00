#include "dejanet/sim/guest/sanitizer_report.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace dejanet::guest {
namespace {

// As in "#1 0x55d0 in Parse(int) /src/parse.cc:12", or with "(/lib/libc.so.6+0x27249)" at its end.
process::StackFrame FrameIn(const std::string& line) {
  const size_t in = line.find(" in ");
  if (in == std::string::npos) return {};
  const std::string rest = line.substr(in + 4, line.find(" (BuildId: ") - in - 4);
  const size_t space = rest.rfind(' ');
  return {rest.substr(0, space), space == std::string::npos ? "" : rest.substr(space + 1)};
}

}  // namespace

std::optional<Violation> SanitizerReport::TakeLine(const std::string& line) {
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) {
    if (awaits_stack_ && stack_.size() < process::kMostFrames) stack_.push_back(FrameIn(line));
    return std::nullopt;
  }
  awaits_stack_ &= stack_.empty();
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(line, absl::MaxSplits("Sanitizer: ", 1));
  if (parts.second.empty() && !absl::StrContains(line, ": runtime error: ")) return std::nullopt;
  absl::string_view summary = line;
  if (parts.second.empty() || !absl::ConsumePrefix(&summary, "SUMMARY: ")) {
    stack_.clear();
    awaits_stack_ = true;
    return std::nullopt;
  }
  const bool leaked = absl::StrContains(line, " leaked in ");
  const std::string kind(parts.second.substr(0, parts.second.find(' ')));
  return Violation{.rule = std::string(leaked ? kLeakRule : kCrashRule),
                   .detail = "was caught by " + std::string(summary),
                   .variant = process::CrashVariant(leaked ? "allocated" : kind, stack_)};
}

}  // namespace dejanet::guest
