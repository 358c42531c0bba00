// Runs as text for a terminal or a test log: a timeline, a broken rule, and what a sweep covered.

#ifndef DEJANET_HARNESS_REPORT_TEXT_H_
#define DEJANET_HARNESS_REPORT_TEXT_H_

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/harness/report/timeline.h"
#include "dejanet/os/terminal.h"
#include "dejanet/sim/drivers/sweep.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

struct TimelineView {
  // Show what these nodes did and what was done to them. If empty, a long timeline keeps to the
  // nodes that the violation names.
  std::vector<std::string> nodes;
  // A longer one keeps its end and its faults. Zero shows every event, and folds no pings.
  size_t most_lines = 80;
  bool event_numbers = false;
  Palette palette;
};

// Those that the violation names.
std::set<NodeIndex> NodesBehind(const Timeline& timeline, const Violation& violation);

std::string TimelineText(const Timeline& timeline, const std::optional<Violation>& violation,
                         const TimelineView& view);

// The last line of a timeline.
std::string BrokenText(const Violation& violation);

// What to tell the user when a replay asked for a draw that its file lacks.
std::string DivergenceText(const std::string& first_missing_draw);

// The rule, what it demands, and how it was broken.
std::string ViolationText(const Violation& violation, const Palette& palette);

// "2.5 hours", "40 days".
std::string RoughDuration(double seconds);
std::string HashText(uint64_t hash);

// How many runs, of which `unit` names one; virtual time; the trace hash; the counts; how
// often each fault struck; the marks never reached; what was not judged; and the advice.
std::string SummaryText(const SweepResult& result, std::string_view unit,
                        std::optional<double> wall_seconds = std::nullopt);

// For under a timeline: the counts, what was not judged, and the advice. Unless the run is shrunk,
// also the faults that never struck.
std::string OneRunText(const SweepResult& result, Extent extent);

// Subjects that share a reason share a line, and a long list is cut short.
std::string ShortfallText(const Shortfall& shortfall);
// "2 subjects were not tested".
std::string UntestedHeadline(const Shortfall& shortfall);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_TEXT_H_
