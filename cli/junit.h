// A search's result as JUnit XML, for CI systems: a failing case for each broken rule, or else one
// case for the whole.

#ifndef DEJANET_CLI_JUNIT_H_
#define DEJANET_CLI_JUNIT_H_

#include <string>

#include "absl/status/status.h"
#include "cli/report/search.h"

namespace dejanet::cli {

// An `error`, or a search that stopped early with nothing found, adds a case with an <error>.
std::string JunitXml(const std::string& scenario, const SearchOutcome& outcome,
                     const absl::Status& error, double seconds);

// For a run that has no outcome. It replaces an earlier run's JUnit file, but leaves any other file
// alone, since that might be an input.
absl::Status SaveErrorAsJunit(const std::string& path, const absl::Status& error);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_JUNIT_H_
