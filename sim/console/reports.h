// What a program says of itself, in lines that begin with "dejanet: ". docs/clients.md lists them.

#ifndef DEJANET_SIM_CONSOLE_REPORTS_H_
#define DEJANET_SIM_CONSOLE_REPORTS_H_

#include <cstddef>
#include <string_view>

#include "dejanet/sim/console/line.h"
#include "dejanet/sim/node.h"

namespace dejanet {

inline constexpr std::string_view kReportPrefix = "dejanet: ";
// Room for a payload of 16 MiB with every byte escaped.
inline constexpr size_t kLongestReport = 64 << 20;
// The label of the error for a report that cannot be read.
inline constexpr std::string_view kBadReport = "bad-report";

// Acts on `fail` and `reached`. Any other goes into the trace, for the judges.
void Report(Node& node, const Line& report);
// False if the line that the node's program printed is no report.
bool TakeReport(Node& node, std::string_view printed);
// Ends the run with an error. `cause` follows "because".
void RejectReport(Node& node, const Line& report, std::string_view cause);

}  // namespace dejanet

#endif  // DEJANET_SIM_CONSOLE_REPORTS_H_
