// What a sweep covered, in words.

#ifndef DEJANET_CLI_REPORT_SUMMARY_H_
#define DEJANET_CLI_REPORT_SUMMARY_H_

#include <string>

#include "sim/drivers/sweep.h"

namespace dejanet {

// "2.5 hours", "40 days".
std::string RoughDuration(double seconds);
std::string HashText(uint64_t hash);

// Seeds, virtual time, trace hash, and how often each fault struck.
std::string SummaryText(const SweepResult& result, double wall_seconds);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_SUMMARY_H_
