#include "dejanet/harness/report/page.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "dejanet/harness/registry.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/text.h"
#include "nlohmann/json.hpp"

namespace dejanet {
namespace embedded {

extern const char kPageHtml[];
extern const char kPageScript[];

}  // namespace embedded
namespace {

using EventKind = TraceEvent::Kind;
using Json = nlohmann::json;
using Kind = TimelineEntry::Kind;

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

// Browsers cannot scroll through many more rows.
constexpr size_t kMostEntries = 500'000;
constexpr int kEventsBehind = 8;

// In the order of TimelineEntry::Kind.
constexpr std::array kKindNames = {"life", "step", "fault", "note", "connection", "packet"};

double Seconds(Time time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }

int64_t NodeNumber(NodeIndex node) { return node == kNoNode ? -1 : int64_t{node}; }

std::string HexDump(std::string_view bytes) {
  constexpr size_t kPerLine = 8;
  std::string dump;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(kPerLine, bytes.size()))) {
    std::string hex;
    std::string text;
    for (const unsigned char byte : bytes.substr(0, kPerLine)) {
      absl::StrAppendFormat(&hex, "%02x ", byte);
      text += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    }
    absl::StrAppendFormat(&dump, "%-25s%s\n", hex, text);
  }
  return dump;
}

Json EntryJson(const TimelineEntry& entry) {
  // An initializer list would first make an array of each pair.
  Json json;
  json["n"] = entry.event;
  json["t"] = Seconds(entry.time);
  json["kind"] = kKindNames[static_cast<size_t>(entry.kind)];
  json["node"] = NodeNumber(entry.node);
  json["peer"] = NodeNumber(entry.peer);
  json["text"] = Printable(entry.text);
  if (!entry.more.empty())
    json["more"] =
        entry.kind == Kind::kPacket ? HexDump(entry.more) : PrintableLines(entry.more, "");
  if (entry.on_stream) json["read"] = entry.read_at == kNever ? -1 : Seconds(entry.read_at);
  return json;
}

// The finding's evidence. If its rule gives none, the steps and faults of the nodes in focus stand
// for it, with the last few things that they did.
std::vector<bool> WhatIsBehind(const Page& page, std::span<const TimelineEntry> entries) {
  std::vector<bool> behind(entries.size());
  if (!page.violation) return behind;
  std::vector<const TimelineEntry*> all;
  all.reserve(entries.size());
  for (const TimelineEntry& entry : entries) all.push_back(&entry);
  const std::set<const TimelineEntry*> evidence = EntriesBehind(all, page.violation->evidence);
  for (const TimelineEntry* entry : evidence) behind[entry - entries.data()] = true;
  if (!evidence.empty()) return behind;
  const std::set<NodeIndex> focus(page.focus.begin(), page.focus.end());
  const auto in_focus = [&](NodeIndex node) {
    return node == kNoNode || focus.empty() || focus.contains(node);
  };
  int recent = kEventsBehind;
  for (size_t i = entries.size(); i-- > 0;) {
    const TimelineEntry& entry = entries[i];
    if (!in_focus(entry.node) || (focus.size() > 1 && !in_focus(entry.peer))) continue;
    behind[i] = recent-- > 0 || entry.kind == Kind::kFault || entry.kind == Kind::kStep;
  }
  return behind;
}

Json PlotsJson(const Plots& plots) {
  Json json = Json::array();
  for (const auto& [title, by_label] : plots) {
    Json all = Json::array();
    for (const auto& [label, series] : by_label) {
      Json points = Json::array();
      for (const auto& [time, value] : series.points) points.push_back({Seconds(time), value});
      all.push_back(
          {{"label", Printable(label)}, {"nodes", series.nodes}, {"points", std::move(points)}});
    }
    json.push_back({{"title", Printable(title)}, {"series", std::move(all)}});
  }
  return json;
}

// All but the entries.
Json SummaryJson(const Page& page, size_t left_out) {
  Json json = {
      {"subject", Printable(page.subject) +
                      (left_out == 0 ? "" : "; without its first " + Counted(left_out, "event"))},
      {"timed", page.timed},
      {"violation", nullptr},
      {"nodes", Json::array()},
      {"focus", page.focus},
      {"plots", PlotsJson(page.plots)}};
  for (const std::string& node : page.nodes) json["nodes"].push_back(Printable(node));
  if (page.violation) {
    json["violation"] = {{"rule", Printable(page.violation->rule)},
                         {"demand", DemandOf(*page.violation)},
                         {"detail", PrintableLines(page.violation->detail, "")}};
  }
  return json;
}

Json ViolationEntryJson(const Violation& violation) {
  return {{"n", 0},
          {"t", Seconds(violation.time)},
          {"kind", "violation"},
          {"node", -1},
          {"peer", -1},
          {"text", BrokenText(violation)},
          {"more", PrintableLines(violation.detail, "")},
          {"behind", true}};
}

// With no "<" in it, the run cannot end its script element.
std::string TextOf(const Json& json) {
  return absl::StrReplaceAll(json.dump(-1, ' ', false, Json::error_handler_t::replace),
                             {{"<", "\\u003c"}});
}

// An entry at a time, for a tree of them all takes ten times the memory of its text.
void AppendRun(const Page& page, std::string& out) {
  const auto entries = std::span(page.entries).last(std::min(page.entries.size(), kMostEntries));
  out += TextOf(SummaryJson(page, page.entries.size() - entries.size()));
  out.pop_back();
  out += R"(,"entries":[)";
  const std::vector<bool> behind = WhatIsBehind(page, entries);
  for (size_t i = 0; i < entries.size(); ++i) {
    Json json = EntryJson(entries[i]);
    if (behind[i]) json["behind"] = true;
    absl::StrAppend(&out, i == 0 ? "" : ",", TextOf(json));
  }
  if (page.violation)
    absl::StrAppend(&out, entries.empty() ? "" : ",", TextOf(ViolationEntryJson(*page.violation)));
  out += "]}";
}

}  // namespace

void AddPlotsOf(const Timeline& timeline, Plots& plots) {
  AddWindowUse(timeline, plots["Window use (messages)"]);
  AddReconnectDelays(timeline, plots["Reconnect delay (s)"]);
}

std::string PageHtml(const Page& page) {
  const std::pair<std::string, std::string> around = absl::StrSplit(embedded::kPageHtml, "@RUN@");
  std::string html = around.first;
  AppendRun(page, html);
  html += absl::StrReplaceAll(around.second, {{"@SCRIPT@", embedded::kPageScript}});
  return html;
}

}  // namespace dejanet
