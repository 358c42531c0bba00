#include "cli/report/page/plots.h"

#include <chrono>
#include <set>

namespace dejanet {
namespace {

using EventKind = TraceEvent::Kind;

void AddWindowUse(const Timeline& timeline, std::map<std::string, PlotSeries>& plot) {
  std::map<std::pair<NodeIndex, NodeIndex>, std::set<uint16_t>> in_flight;
  const auto change = [&](Time time, NodeIndex sender, NodeIndex receiver, const auto& edit) {
    std::set<uint16_t>& ids = in_flight[{sender, receiver}];
    const size_t before = ids.size();
    edit(ids);
    if (ids.size() == before) return;
    PlotSeries& series =
        plot[timeline.node_names()[sender] + " to " + timeline.node_names()[receiver]];
    series.nodes = {sender, receiver};
    series.points.emplace_back(time, ids.size());
  };
  for (const TimelineEntry& entry : timeline.entries()) {
    if (entry.takes_slot != 0) {
      change(entry.time, entry.node, entry.peer, [&](auto& ids) { ids.insert(entry.takes_slot); });
    } else if (entry.frees_slot != 0) {
      change(entry.time, entry.peer, entry.node, [&](auto& ids) { ids.erase(entry.frees_slot); });
    } else if (entry.source == EventKind::kClose) {
      change(entry.time, entry.node, entry.peer, [](auto& ids) { ids.clear(); });
    }
  }
}

void AddReconnectDelays(const Timeline& timeline, std::map<std::string, PlotSeries>& plot) {
  std::map<NodeIndex, Time> closed_at;
  for (const TimelineEntry& entry : timeline.entries()) {
    if (entry.source == EventKind::kClose) closed_at[entry.node] = entry.time;
    if (entry.source == EventKind::kBoot) closed_at.erase(entry.node);
    if (entry.source != EventKind::kConnect) continue;
    const auto closed = closed_at.extract(entry.node);
    if (closed.empty()) continue;
    PlotSeries& series = plot[timeline.node_names()[entry.node]];
    series.nodes = {entry.node};
    series.points.emplace_back(entry.time,
                               std::chrono::duration<double>(entry.time - closed.mapped()).count());
  }
}

}  // namespace

void AddPlotsOf(const Timeline& timeline, Plots& plots) {
  AddWindowUse(timeline, plots["Window use (messages)"]);
  AddReconnectDelays(timeline, plots["Reconnect delay (s)"]);
}

}  // namespace dejanet
