#include "cli/junit.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/report/summary.h"
#include "cli/report/terminal.h"

namespace dejanet::cli {
namespace {

// The text must be printable already: XML has no way to write control characters.
std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace

std::string JunitXml(const std::string& scenario, const SearchOutcome& outcome, bool complete,
                     double seconds) {
  const std::string suite = Escaped(Printable(scenario));
  std::string cases;
  const auto add_case = [&](const std::string& name, const std::string& body) {
    absl::StrAppendFormat(&cases, "    <testcase classname=\"%s\" name=\"%s\">%s</testcase>\n",
                          suite, Escaped(Printable(name)), body);
  };
  for (const Finding& finding : outcome.findings) {
    const Violation& violation = finding.failure.violation;
    std::string text = FindingText(finding, outcome.NameOf(finding), {});
    if (!finding.replay_file.empty()) text += "Saved as " + Printable(finding.replay_file) + "\n";
    add_case(
        violation.rule,
        absl::StrFormat("<failure message=\"%s\">%s</failure>",
                        Escaped(Printable(violation.detail.substr(0, violation.detail.find('\n')))),
                        Escaped(text)));
  }
  const bool cut_short = outcome.findings.empty() && !complete;
  if (outcome.findings.empty())
    add_case("every rule", cut_short ? "<error message=\"stopped before the end\"/>" : "");
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n%s"
      "    <system-out>%s</system-out>\n  </testsuite>\n</testsuites>\n",
      suite, std::max<size_t>(1, outcome.findings.size()), outcome.findings.size(),
      cut_short ? 1 : 0, seconds, cases, Escaped(SummaryText(outcome.runs, outcome.unit)));
}

}  // namespace dejanet::cli
