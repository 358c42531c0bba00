// What a sweep covered, in words.

#ifndef DEJANET_CLI_REPORT_SUMMARY_H_
#define DEJANET_CLI_REPORT_SUMMARY_H_

#include <optional>
#include <string>
#include <string_view>

#include "sim/drivers/sweep.h"

namespace dejanet {

// "2.5 hours", "40 days".
std::string RoughDuration(double seconds);
std::string HashText(uint64_t hash);

// How many runs, of which `unit` names one; virtual time; the trace hash; how often each fault
// struck; and the marks never reached.
std::string SummaryText(const SweepResult& result, std::string_view unit,
                        std::optional<double> wall_seconds = std::nullopt);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_SUMMARY_H_
