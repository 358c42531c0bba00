// Finds the entries of a timeline that a finding rests on.

#ifndef DEJANET_HARNESS_REPORT_EVIDENCE_H_
#define DEJANET_HARNESS_REPORT_EVIDENCE_H_

#include <set>
#include <span>

#include "dejanet/harness/report/timeline.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

// The latest packets that each clue points to, how the stream in question ended, and the latest
// faults of its two nodes. Empty if the monitor gave no clue.
std::set<const TimelineEntry*> EntriesBehind(std::span<const TimelineEntry* const> entries,
                                             const Evidence& evidence);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_EVIDENCE_H_
