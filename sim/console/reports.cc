#include "dejanet/sim/console/reports.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>

#include "dejanet/os/text.h"
#include "dejanet/sim/sim.h"

namespace dejanet {
namespace {

constexpr size_t kMostMarks = 10'000;

void Reach(Node& node, const Line& report) {
  // A mark's name has to last as long as a literal does.
  static auto& names = *new std::set<std::string>;
  const std::optional<std::string> mark = report.Get("mark");
  if (!mark) return RejectReport(node, report, "it lacks mark=");
  if (names.size() == kMostMarks && !names.contains(*mark)) {
    return RejectReport(node, report, "there are over 10,000 different marks");
  }
  node.sim().Sometimes(Name(*names.insert(*mark).first), true);
}

}  // namespace

void Report(Node& node, const Line& report) {
  if (report.verb() == "reached") return Reach(node, report);
  if (report.verb() != "fail") {
    return node.sim().trace().Add(
        {.kind = TraceEvent::Kind::kReport, .node = node.index(), .bytes = report.text()});
  }
  const std::string rule = report.Get("rule").value_or("");
  if (rule.empty()) return RejectReport(node, report, "it lacks rule=");
  node.Blame(rule, "says: " + report.Get("detail").value_or(rule));
}

bool TakeReport(Node& node, std::string_view printed) {
  if (!printed.starts_with(kReportPrefix)) return false;
  printed.remove_prefix(kReportPrefix.size());
  const std::string_view verb = printed.substr(0, printed.find(' '));
  constexpr std::array<std::string_view, 9> kVerbs = {"accepted",     "refused",  "completed",
                                                      "failed",       "received", "connected",
                                                      "disconnected", "fail",     "reached"};
  if (std::ranges::count(kVerbs, verb) == 0) {
    node.sim().trace().CountNotJudged(node.index(),
                                      "a line that begins like a report, but is none");
    return false;
  }
  // An assertion's text is for people, and may be typed as it is.
  constexpr std::string_view kDetail = " detail=";
  const size_t detail = verb == "fail" ? printed.find(kDetail) : std::string_view::npos;
  Line report(printed);
  if (detail != std::string_view::npos && !report.Flaw().empty()) {
    report = Line(printed.substr(0, detail)).Add("detail", printed.substr(detail + kDetail.size()));
  }
  if (printed.size() + kReportPrefix.size() >= kLongestReport) {
    RejectReport(node, report, "it is over 64 MiB");
  } else if (const std::string flaw = report.Flaw(); !flaw.empty()) {
    RejectReport(node, report, flaw);
  } else {
    Report(node, report);
  }
  return true;
}

void RejectReport(Node& node, const Line& report, std::string_view cause) {
  constexpr size_t kShown = 100;
  node.sim().GiveUp(kBadReport,
                    (std::string(node.name()) + " made the report " +
                     Quote(report.text().substr(0, kShown)) + ", which cannot be read because ")
                        .append(cause));
}

}  // namespace dejanet
