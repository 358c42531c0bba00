#include "cli/report/search.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "sim/drivers/bytes_source.h"

namespace dejanet {

std::string SearchOutcome::NameOf(const Finding& finding) const {
  std::string name = absl::StrCat(unit, " ", finding.failure.seed);
  name[0] = absl::ascii_toupper(name[0]);
  return name;
}

SearchOutcome Search(const Scenario& scenario, const SearchPlan& plan,
                     const std::function<Investigation(const Violation&)>& investigation) {
  SearchOutcome outcome;
  const auto investigate = [&](const SweepFailure& failure, auto source) {
    if (failure.violation.rule == kGuestErrorRule) return outcome.findings.push_back({failure});
    outcome.findings.push_back(
        Investigate(scenario, failure, source, investigation(failure.violation)));
  };
  if (plan.fuzz_input) {
    BytesSource source(*plan.fuzz_input);
    outcome.unit = "input";
    outcome.runs.Add(1, RunIsolated(scenario, source));
    for (const SweepFailure& failure : outcome.runs.failures)
      investigate(failure, BytesSource(*plan.fuzz_input));
  } else if (plan.enumerate) {
    EnumerateOptions options = *plan.enumerate;
    options.proceed = plan.sweep.proceed;
    Enumeration enumeration = Enumerate(scenario, options);
    outcome = {
        .runs = std::move(enumeration.runs), .complete = enumeration.complete, .unit = "run"};
    if (enumeration.sampled) {
      outcome.caveat =
          absl::StrCat("Draws with more than ", options.width,
                       " answers, such as delays, were tried at ", options.width, " of them.");
    }
    if (enumeration.failing_run)
      investigate(outcome.runs.failures.front(), ReplaySource(*enumeration.failing_run));
  } else {
    outcome.runs = Sweep(scenario, plan.sweep);
    outcome.complete = outcome.runs.seeds == plan.sweep.seeds.count;
    for (const SweepFailure& failure : outcome.runs.failures)
      investigate(failure, SeededSource(failure.seed));
  }
  return outcome;
}

}  // namespace dejanet
