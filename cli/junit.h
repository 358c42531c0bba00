// A search's result as JUnit XML, for CI systems: a failing case for each broken rule, or else one
// case for the whole.

#ifndef DEJANET_CLI_JUNIT_H_
#define DEJANET_CLI_JUNIT_H_

#include <string>

#include "cli/report/search.h"

namespace dejanet::cli {

std::string JunitXml(const std::string& scenario, const SearchOutcome& outcome, bool complete,
                     double seconds);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_JUNIT_H_
