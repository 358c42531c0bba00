// One self-contained HTML page for a run or a counterexample, with plots of quantities over time.

#ifndef DEJANET_HARNESS_REPORT_PAGE_H_
#define DEJANET_HARNESS_REPORT_PAGE_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/harness/report/timeline.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

struct PlotSeries {
  std::vector<NodeIndex> nodes;                 // Whom it concerns.
  std::vector<std::pair<Time, double>> points;  // Each value holds until the next.
};

// By title, then by label.
using Plots = std::map<std::string, std::map<std::string, PlotSeries>>;

// Window use and reconnect delays.
void AddPlotsOf(const Timeline& timeline, Plots& plots);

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

#endif  // DEJANET_HARNESS_REPORT_PAGE_H_
