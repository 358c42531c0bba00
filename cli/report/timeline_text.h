// A timeline as lines for a terminal or a test log.

#ifndef DEJANET_CLI_REPORT_TIMELINE_TEXT_H_
#define DEJANET_CLI_REPORT_TIMELINE_TEXT_H_

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/report/terminal.h"
#include "cli/report/timeline.h"
#include "sim/violation.h"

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

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_TIMELINE_TEXT_H_
