#include "dejanet/harness/report/junit.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

// XML has no way at all to write what is not Printable().
std::string Escaped(const std::string& text) {
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (std::string& line : lines) line = Printable(line);
  return absl::StrReplaceAll(absl::StrJoin(lines, "\n"),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Problem(const char* element, const std::string& message, const std::string& text) {
  return absl::StrFormat("<%s message=\"%s\">%s</%s>", element,
                         Escaped(message.substr(0, message.find('\n'))), Escaped(text), element);
}

std::string Properties(const Coverage& coverage) {
  if (coverage.counts.empty()) return "";
  std::string xml = "    <properties>\n";
  for (const auto& [name, count] : coverage.counts) {
    absl::StrAppendFormat(&xml, "      <property name=\"%s\" value=\"%d\"/>\n", Escaped(name),
                          count);
  }
  return xml + "    </properties>\n";
}

}  // namespace

std::string JunitXml(const std::string& scenario, const SearchOutcome& outcome,
                     const absl::Status& error, double seconds) {
  const std::string suite = Escaped(scenario);
  std::vector<std::string> cases;
  const auto add_case = [&](const std::string& name, const std::string& body) {
    cases.push_back(absl::StrFormat("    <testcase classname=\"%s\" name=\"%s\">%s</testcase>\n",
                                    suite, Escaped(name), body));
  };
  for (const Finding& finding : outcome.findings) {
    const Violation& violation = finding.failure.violation;
    if (violation.is_error()) continue;
    std::string text = FindingText(finding, outcome.NameOf(finding), {});
    if (!finding.replay_file.empty()) text += "Saved as " + finding.replay_file + "\n";
    add_case(violation.finding(), Problem("failure", violation.detail, text));
  }
  const size_t failures = cases.size();
  const Shortfall& shortfall = outcome.shortfall;
  if (!error.ok() || (failures == 0 && !outcome.complete)) {
    const std::string cause(error.ok() ? "stopped before the end" : error.message());
    add_case("every rule", Problem("error", cause, cause));
  } else if (!shortfall.untested.empty()) {
    add_case("every rule",
             Problem("error", UntestedHeadline(shortfall), ShortfallText({shortfall.untested})));
  }
  const size_t errors = cases.size() - failures;
  if (cases.empty()) add_case("every rule", "");
  return absl::StrFormat(
      "%s  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n%s%s"
      "    <system-out>%s</system-out>\n  </testsuite>\n</testsuites>\n",
      std::string(kJunitStart), suite, cases.size(), failures, errors, seconds,
      Properties(outcome.runs.coverage), absl::StrJoin(cases, ""),
      Escaped(SummaryText(outcome.runs, outcome.unit) + ShortfallText(shortfall)));
}

}  // namespace dejanet
