#include "cli/report/page/page.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/report/terminal.h"
#include "nlohmann/json.hpp"
#include "scenarios/rules.h"

namespace dejanet {
namespace embedded {

extern const char kPageHtml[];
extern const char kPageScript[];

}  // namespace embedded
namespace {

using Json = nlohmann::json;
using Kind = TimelineEntry::Kind;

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
  Json json = {{"n", entry.event},
               {"t", Seconds(entry.time)},
               {"kind", kKindNames[static_cast<size_t>(entry.kind)]},
               {"node", NodeNumber(entry.node)},
               {"peer", NodeNumber(entry.peer)},
               {"text", Printable(entry.text)}};
  if (!entry.more.empty())
    json["more"] =
        entry.kind == Kind::kPacket ? HexDump(entry.more) : PrintableLines(entry.more, "");
  if (entry.on_stream) json["read"] = entry.read_at == kNever ? -1 : Seconds(entry.read_at);
  return json;
}

// Marks the steps and faults of the nodes in focus, and the last few things that they did.
void MarkWhatIsBehind(const Page& page, std::span<const TimelineEntry> entries, Json& json) {
  const auto in_focus = [&](NodeIndex node) {
    return node == kNoNode || page.focus.empty() ||
           std::count(page.focus.begin(), page.focus.end(), node) > 0;
  };
  int recent = kEventsBehind;
  for (size_t i = entries.size(); i-- > 0;) {
    const TimelineEntry& entry = entries[i];
    if (!in_focus(entry.node) || (page.focus.size() > 1 && !in_focus(entry.peer))) continue;
    if (recent-- > 0 || entry.kind == Kind::kFault || entry.kind == Kind::kStep)
      json[i]["behind"] = true;
  }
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

Json RunJson(const Page& page) {
  const auto entries = std::span(page.entries).last(std::min(page.entries.size(), kMostEntries));
  const size_t left_out = page.entries.size() - entries.size();
  Json json = {
      {"subject", Printable(page.subject) +
                      (left_out == 0 ? "" : "; without its first " + Counted(left_out, "event"))},
      {"timed", page.timed},
      {"violation", nullptr},
      {"nodes", Json::array()},
      {"focus", page.focus},
      {"entries", Json::array()},
      {"plots", PlotsJson(page.plots)}};
  for (const std::string& node : page.nodes) json["nodes"].push_back(Printable(node));
  for (const TimelineEntry& entry : entries) json["entries"].push_back(EntryJson(entry));
  if (!page.violation) return json;

  const std::string rule = Printable(page.violation->rule);
  const std::string detail = PrintableLines(page.violation->detail, "");
  MarkWhatIsBehind(page, entries, json["entries"]);
  json["violation"] = {
      {"rule", rule}, {"demand", DemandOf(page.violation->rule)}, {"detail", detail}};
  json["entries"].push_back({{"n", 0},
                             {"t", Seconds(page.violation->time)},
                             {"kind", "violation"},
                             {"node", -1},
                             {"peer", -1},
                             {"text", "BROKEN " + rule},
                             {"more", detail},
                             {"behind", true}});
  return json;
}

}  // namespace

std::string PageHtml(const Page& page) {
  // With no "<" in it, the run cannot end its script element.
  const std::string run = absl::StrReplaceAll(
      RunJson(page).dump(-1, ' ', false, Json::error_handler_t::replace), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(embedded::kPageHtml,
                             {{"@RUN@", run}, {"@SCRIPT@", embedded::kPageScript}});
}

}  // namespace dejanet
