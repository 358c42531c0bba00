// The ways to look for a failure in a scenario, behind one call that the command line and
// DEJANET_TEST share.

#ifndef DEJANET_CLI_REPORT_SEARCH_H_
#define DEJANET_CLI_REPORT_SEARCH_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/finding.h"
#include "sim/drivers/enumerate.h"
#include "sim/drivers/sweep.h"

namespace dejanet {

// A sweep, unless `enumerate` or `fuzz_input` is set. Search() supplies each `proceed`.
struct SearchPlan {
  SweepOptions sweep;
  std::optional<EnumerateOptions> enumerate;
  std::optional<std::string> fuzz_input;
  Duration time_limit = kForever;  // Real time, shrinking included.
  bool open_ended = false;         // The time limit is the plan, and not the number of seeds.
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

// `investigation` says what to do about each broken rule, whose run is saved as soon as it is
// found. Progress goes to standard error. The search ends early once process::Interrupted().
SearchOutcome Search(const Scenario& scenario, const SearchPlan& plan,
                     const std::function<Investigation(const Violation&)>& investigation);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_SEARCH_H_
