// One self-contained HTML page for a run or a counterexample.

#ifndef DEJANET_CLI_REPORT_PAGE_PAGE_H_
#define DEJANET_CLI_REPORT_PAGE_PAGE_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/report/page/plots.h"
#include "cli/report/timeline.h"
#include "sim/violation.h"

namespace dejanet {

struct Page {
  std::string subject;  // What ran, in a line.
  std::optional<Violation> violation;
  std::vector<std::string> nodes;
  std::vector<NodeIndex> focus;  // Shown at first; all, if empty.
  std::vector<TimelineEntry> entries;
  Plots plots;
  bool timed = true;  // If not, the seconds of each time are the number of a step.
};

std::string PageHtml(const Page& page);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_PAGE_PAGE_H_
