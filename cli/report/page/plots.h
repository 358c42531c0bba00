// Quantities over a run's time: those that a timeline implies, and those that nodes report.

#ifndef DEJANET_CLI_REPORT_PAGE_PLOTS_H_
#define DEJANET_CLI_REPORT_PAGE_PLOTS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/report/timeline.h"

namespace dejanet {

struct PlotSeries {
  std::vector<NodeIndex> nodes;                 // Whom it concerns.
  std::vector<std::pair<Time, double>> points;  // Each value holds until the next.
};

// By title, then by label.
using Plots = std::map<std::string, std::map<std::string, PlotSeries>>;

// Window use and reconnect delays.
void AddPlotsOf(const Timeline& timeline, Plots& plots);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_PAGE_PLOTS_H_
