// A search's result as JUnit XML, for CI systems: a failing case for each broken rule, or else one
// case for the whole.

#ifndef DEJANET_HARNESS_REPORT_JUNIT_H_
#define DEJANET_HARNESS_REPORT_JUNIT_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "dejanet/harness/search.h"

namespace dejanet {

inline constexpr std::string_view kJunitStart =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";

// An `error`, or a search that has no verdict, adds a case with an <error>. The counts are the
// suite's properties.
std::string JunitXml(const std::string& scenario, const SearchOutcome& outcome,
                     const absl::Status& error, double seconds);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_JUNIT_H_
