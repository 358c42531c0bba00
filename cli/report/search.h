// The ways to look for a failure in a scenario, behind one call that the command line and
// DEJANET_TEST share.

#ifndef DEJANET_CLI_REPORT_SEARCH_H_
#define DEJANET_CLI_REPORT_SEARCH_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/report/finding.h"
#include "sim/drivers/enumerate.h"
#include "sim/drivers/sweep.h"

namespace dejanet {

// A sweep, unless one of the other two is set. Its `proceed` also governs an enumeration.
struct SearchPlan {
  SweepOptions sweep;
  std::optional<EnumerateOptions> enumerate;
  std::optional<std::string> fuzz_input;
};

struct SearchOutcome {
  SweepResult runs;
  std::vector<Finding> findings;
  bool complete = true;
  std::string unit = "seed";  // What `runs` counts.
  std::string caveat;         // What the search left out, in a sentence.

  // "Seed 7".
  std::string NameOf(const Finding& finding) const;
};

// `investigation` says what to do about each broken rule.
SearchOutcome Search(const Scenario& scenario, const SearchPlan& plan,
                     const std::function<Investigation(const Violation&)>& investigation);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_SEARCH_H_
