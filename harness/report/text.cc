#include "dejanet/harness/report/text.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dejanet/harness/registry.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

using Kind = TimelineEntry::Kind;
using Entries = std::vector<const TimelineEntry*>;
using Marked = std::set<const TimelineEntry*>;

// A packet that takes longer than this to be read is worth a remark.
constexpr Duration kSlowArrival = std::chrono::milliseconds(150);

std::set<NodeIndex> NodesNamed(const Timeline& timeline, const std::vector<std::string>& names) {
  const std::set<std::string> wanted(names.begin(), names.end());
  std::set<NodeIndex> nodes;
  for (NodeIndex node = 0; node < timeline.node_names().size(); ++node) {
    if (wanted.contains(timeline.node_names()[node])) nodes.insert(node);
  }
  return nodes;
}

// The traffic of the nodes in `focus`, and the faults and notes of their peers. With
// `among_themselves`, only traffic that has both its ends in focus counts.
Entries Select(const Timeline& timeline, const std::set<NodeIndex>& focus, bool among_themselves,
               const Marked& evidence = {}) {
  const auto in_focus = [&](NodeIndex node) { return focus.contains(node); };
  const auto is_relevant = [&](const TimelineEntry& entry) {
    return among_themselves ? in_focus(entry.node) && in_focus(entry.peer)
                            : in_focus(entry.node) || in_focus(entry.peer);
  };
  std::set<NodeIndex> partners = focus;
  for (const TimelineEntry& entry : timeline.entries()) {
    if (entry.peer != kNoNode && is_relevant(entry)) partners.insert({entry.node, entry.peer});
  }
  Entries selected;
  for (const TimelineEntry& entry : timeline.entries()) {
    const bool concerns_partner = entry.kind != Kind::kStep && partners.contains(entry.node);
    const bool keep = entry.peer != kNoNode
                          ? is_relevant(entry)
                          : entry.node == kNoNode || in_focus(entry.node) || concerns_partner;
    if (keep || focus.empty() || evidence.contains(&entry)) selected.push_back(&entry);
  }
  return selected;
}

bool IsPing(const TimelineEntry* entry) { return entry->is_ping; }

// A node's log, or its talk with itself.
bool IsInternal(const TimelineEntry& entry) {
  return entry.kind == Kind::kNote || (entry.node != kNoNode && entry.peer == entry.node);
}

// Keeps only the two ends of each long run of pings, or of what is internal to one node.
Entries Fold(const Entries& entries) {
  constexpr int kKeptAtEachEnd = 2;
  Entries kept;
  for (auto next = entries.begin(); next != entries.end();) {
    const TimelineEntry& first = **next;
    const auto end = std::find_if_not(next + 1, entries.end(), [&](const TimelineEntry* entry) {
      return first.is_ping ? entry->is_ping
                           : IsInternal(first) && IsInternal(*entry) && entry->node == first.node;
    });
    if (end - next > 2 * kKeptAtEachEnd + 1) {
      kept.insert(kept.end(), next, next + kKeptAtEachEnd);
      next = end - kKeptAtEachEnd;
    }
    kept.insert(kept.end(), next, end);
    next = end;
  }
  return kept;
}

bool IsUnread(const TimelineEntry& entry) { return entry.on_stream && entry.read_at == kNever; }

// The entries that fit in `lines`: all the evidence, the end, the latest faults and unread packets,
// what surrounds those faults, and then the beginning.
Entries Abridge(const Entries& entries, const Marked& evidence, size_t lines) {
  constexpr size_t kBeforeFault = 2;
  constexpr size_t kAfterFault = 12;
  const size_t share = lines / 3 + 1;
  std::vector<bool> shown(entries.size());
  const auto show = [&](size_t from, size_t to) {
    for (size_t i = from; i < std::min(to, entries.size()) && lines > 0; ++i) {
      lines -= shown[i] ? 0 : 1;
      shown[i] = true;
    }
  };
  for (size_t i = 0; i < entries.size(); ++i) shown[i] = evidence.contains(entries[i]);
  lines -= std::min(lines / 2, evidence.size());
  show(entries.size() - std::min(entries.size(), share), entries.size());
  std::vector<size_t> faults;
  std::vector<size_t> unread;
  for (size_t i = entries.size(); i-- > 0;) {
    if (entries[i]->kind == Kind::kFault && faults.size() < share / 2) faults.push_back(i);
    if (IsUnread(*entries[i]) && unread.size() < share / 2) unread.push_back(i);
  }
  for (const size_t i : faults) show(i, i + 1);
  for (const size_t i : unread) show(i, i + 1);
  for (size_t reach = 1; reach <= kAfterFault; ++reach) {
    for (const size_t i : faults) show(i - std::min({i, reach, kBeforeFault}), i + 1 + reach);
  }
  show(0, entries.size());
  Entries kept;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (shown[i]) kept.push_back(entries[i]);
  }
  return kept;
}

std::string TimeText(Time time) {
  return absl::StrFormat("%11.6f", std::chrono::duration<double>(time.time_since_epoch()).count());
}

std::string Who(const Timeline& timeline, const TimelineEntry& entry) {
  if (entry.node == kNoNode) return "";
  std::string who = timeline.node_names()[entry.node];
  if (entry.peer == kNoNode) return Printable(who);
  const std::string& peer = timeline.node_names()[entry.peer];
  return Printable(entry.kind == Kind::kPacket ? who + " -> " + peer : who + " (" + peer + ")");
}

std::string What(const TimelineEntry& entry, const Palette& palette) {
  std::string text = Printable(entry.text);
  if (entry.kind == Kind::kFault) return palette.Paint(Colour::kYellow, "FAULT " + text);
  if (entry.kind == Kind::kStep) return palette.Paint(Colour::kBold, "step " + text);
  if (entry.kind == Kind::kNote) return "# " + text;
  if (!entry.on_stream) return text;
  if (entry.read_at == kNever) return text + palette.Paint(Colour::kFaint, "  (not read)");
  const auto wait = std::chrono::round<std::chrono::milliseconds>(entry.read_at - entry.time);
  if (wait < kSlowArrival) return text;
  return text + palette.Paint(Colour::kFaint, "  (read " + DurationText(wait) + " later)");
}

std::string FaultsText(const SweepResult& result) {
  constexpr size_t kColumns = 3;
  std::string text;
  size_t shown = 0;
  for (const Fault fault : AllFaults()) {
    const uint64_t count = result.faults[static_cast<size_t>(fault)];
    if (count == 0) continue;
    const std::string name(InfoOf(fault).name.text());
    if (shown == 0) text += "Faults that struck:";
    absl::StrAppendFormat(&text, "%s%12s %s", shown % kColumns == 0 ? "\n" : "", WithCommas(count),
                          name);
    if (++shown % kColumns != 0) text.append(18 - std::min<size_t>(17, name.size()), ' ');
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text + (shown == 0 ? "No fault struck.\n" : "\n");
}

std::string PeaksText(const SweepResult& result) {
  std::string text = result.peaks.empty() ? "" : "Firmware at its peak, in bytes:\n";
  const auto known = [](uint32_t bytes) { return bytes == 0 ? "?" : WithCommas(bytes); };
  for (const auto& [image, peak] : result.peaks) {
    absl::StrAppendFormat(&text, "%12s flash %8s stack %8s heap   %s\n", known(peak.flash),
                          known(peak.stack), known(peak.heap), Printable(image));
  }
  return text;
}

std::string MarksText(const SweepResult& result) {
  if (result.marks.empty()) return "";
  const std::vector<std::string> unreached = result.Unreached();
  std::string text = absl::StrCat("Reached ", result.marks.size() - unreached.size(), " of ",
                                  Counted(result.marks.size(), "mark"),
                                  unreached.empty() ? ".\n" : ". Never reached:\n");
  for (const std::string& name : unreached) text += "  " + Printable(name) + "\n";
  return text;
}

constexpr size_t kMostNames = 3;
constexpr size_t kMostReasons = 10;

// The subjects that share a reason.
struct Line {
  std::string reason;
  std::vector<std::string> subjects;
  uint64_t count = 0;

  std::string Names() const {
    const size_t shown = std::min(subjects.size(), kMostNames);
    std::string names = absl::StrJoin(subjects.begin(), subjects.begin() + shown, ", ");
    if (shown < subjects.size()) names += " and " + WithCommas(subjects.size() - shown) + " more";
    return names;
  }
};

class Lines {
 public:
  void Add(const std::string& reason, const std::string& subject, uint64_t count = 1) {
    const auto [place, is_new] = places_.try_emplace(reason, lines_.size());
    if (is_new) lines_.push_back({reason});
    Line& line = lines_[place->second];
    if (!subject.empty()) line.subjects.push_back(subject);
    line.count += count;
  }

  std::string Text(const std::string& prefix, std::string (*describe)(const Line&)) const {
    std::string text;
    for (size_t i = 0; i < std::min(lines_.size(), kMostReasons); ++i)
      absl::StrAppend(&text, prefix, Printable(describe(lines_[i])), "\n");
    if (lines_.size() > kMostReasons)
      absl::StrAppend(&text, prefix, "and ", WithCommas(lines_.size() - kMostReasons), " more\n");
    return text;
  }

 private:
  std::vector<Line> lines_;
  std::map<std::string, size_t> places_;
};

std::string GapsText(const std::string& prefix, const std::vector<Gap>& gaps) {
  Lines lines;
  for (const Gap& gap : gaps) lines.Add(gap.reason, gap.subject);
  return lines.Text(prefix, [](const Line& line) {
    return line.Names() + (line.subjects.size() > 1 ? ": each " : " ") + line.reason;
  });
}

std::string CountsText(const SweepResult& result) {
  std::vector<std::string> parts;
  parts.reserve(result.coverage.counts.size());
  for (const auto& [name, count] : result.coverage.counts)
    parts.push_back(Printable(name) + " " + WithCommas(count));
  return parts.empty() ? "" : "Counts: " + absl::StrJoin(parts, ", ") + "\n";
}

std::string NeverStruckText(const SweepResult& result) {
  std::vector<std::string> names;
  for (const Fault fault : NeverStruck(result)) names.emplace_back(InfoOf(fault).name.text());
  return names.empty() ? "" : "Enabled, but never struck: " + absl::StrJoin(names, ", ") + "\n";
}

std::string NotJudgedText(const SweepResult& result) {
  Lines lines;
  for (const auto& [what, count] : result.coverage.not_judged)
    lines.Add(what.first, what.second, count);
  return lines.Text("Not judged: ", [](const Line& line) {
    return absl::StrCat(line.Names(), line.subjects.empty() ? "" : ": ", line.reason, " (",
                        Counted(line.count, "time"), ")");
  });
}

std::string AdviceText(const SweepResult& result, std::string_view unit) {
  std::string text;
  for (const SweepFailure& advice : result.advice) {
    absl::StrAppend(&text, "Advice, which fails nothing: ", ViolationText(advice.violation, {}));
    if (result.seeds == 1) continue;
    absl::StrAppend(&text, "  In ", Counted(advice.count, unit), ", such as ", std::string(unit),
                    " ", advice.seed, ".\n");
  }
  return text;
}

}  // namespace

std::set<NodeIndex> NodesBehind(const Timeline& timeline, const Violation& violation) {
  return NodesNamed(timeline, absl::StrSplit(violation.detail, absl::ByAnyChar(" ,:;()'\"\n")));
}

std::string TimelineText(const Timeline& timeline, const std::optional<Violation>& violation,
                         const TimelineView& view) {
  const auto too_long = [&](size_t lines) {
    return view.most_lines != 0 && lines > view.most_lines;
  };
  std::set<NodeIndex> focus = NodesNamed(timeline, view.nodes);
  const bool inferred = view.nodes.empty() && violation && too_long(timeline.entries().size());
  if (inferred) focus = NodesBehind(timeline, *violation);
  const Marked evidence =
      violation ? EntriesBehind(Select(timeline, {}, false), violation->evidence) : Marked();
  Entries entries =
      Select(timeline, focus, inferred && focus.size() > 1, inferred ? evidence : Marked());
  const auto is_packet = [](const TimelineEntry* entry) { return entry->kind == Kind::kPacket; };
  if (std::none_of(entries.begin(), entries.end(), is_packet))
    entries = Select(timeline, focus, false);

  std::string out;
  if (entries.size() < timeline.entries().size()) {
    const auto name = [&](std::string* text, NodeIndex node) {
      *text += Printable(timeline.node_names()[node]);
    };
    absl::StrAppend(&out, "  (only what concerns ", absl::StrJoin(focus, ", ", name), ")\n");
  }
  if (timeline.forgotten() > 0)
    absl::StrAppend(&out, "  ... ", Counted(timeline.forgotten(), "earlier event"), " not kept\n");
  const Entries shown =
      view.most_lines == 0 ? entries : Abridge(Fold(entries), evidence, view.most_lines);
  size_t width = 0;
  for (const TimelineEntry* entry : shown) width = std::max(width, Who(timeline, *entry).size());
  auto rest = entries.begin();
  for (const TimelineEntry* entry : shown) {
    const auto place = std::find(rest, entries.end(), entry);
    if (place != rest) {
      const char* what = std::all_of(rest, place, IsPing) ? "more ping packet" : "more event";
      absl::StrAppend(&out, "        ...  ", Counted(place - rest, what), "\n");
    }
    rest = place + 1;
    if (view.event_numbers) absl::StrAppendFormat(&out, "%7d ", entry->event);
    absl::StrAppendFormat(
        &out, "%s%s%-*s  %s\n", TimeText(entry->time),
        evidence.contains(entry) ? view.palette.Paint(Colour::kRed, "*") + " " : "  ", width,
        Who(timeline, *entry), What(*entry, view.palette));
  }
  if (violation) {
    absl::StrAppend(&out, view.event_numbers ? "        " : "", TimeText(violation->time), "  ",
                    view.palette.Paint(Colour::kRed, BrokenText(*violation)), "\n");
  }
  return out;
}

std::string BrokenText(const Violation& violation) {
  const std::string& missing = violation.evidence.missing;
  return Printable("BROKEN " + violation.rule +
                   (missing.empty() ? "" : ": no " + missing + " by now"));
}

std::string DivergenceText(const std::string& first_missing_draw) {
  return "the run has changed since it was recorded: the file lacks " + first_missing_draw +
         "; that draw and others like it get calm answers";
}

std::string ViolationText(const Violation& violation, const Palette& palette) {
  std::string text = palette.Paint(Colour::kRed, "rule " + Printable(violation.rule));
  if (const std::string demand = DemandOf(violation); !demand.empty()) text += ": " + demand;
  text += "\n" + PrintableLines(violation.detail, "  ");
  return violation.variant.empty() ? text
                                   : text + "  Finding: " + Printable(violation.finding()) + "\n";
}

std::string RoughDuration(double seconds) {
  struct Unit {
    double seconds;
    const char* name;
  };
  for (const Unit unit :
       {Unit{365 * 86400, "years"}, {86400, "days"}, {3600, "hours"}, {60, "minutes"}}) {
    if (seconds >= 2 * unit.seconds)
      return absl::StrFormat("%.1f %s", seconds / unit.seconds, unit.name);
  }
  return absl::StrFormat("%.3g s", seconds);
}

std::string HashText(uint64_t hash) { return absl::StrFormat("%016x", hash); }

std::string SummaryText(const SweepResult& result, std::string_view unit,
                        std::optional<double> wall_seconds) {
  return absl::StrCat(Counted(result.seeds, unit), ", ", RoughDuration(result.virtual_time.count()),
                      " of virtual time", wall_seconds ? " in " + RoughDuration(*wall_seconds) : "",
                      ", trace hash ", HashText(result.trace_hash), "\n", CountsText(result),
                      FaultsText(result), NeverStruckText(result), PeaksText(result),
                      MarksText(result), NotJudgedText(result), AdviceText(result, unit));
}

std::string ShortfallText(const Shortfall& shortfall) {
  return GapsText("warning: ", shortfall.warnings) + GapsText("Not tested: ", shortfall.untested);
}

std::string OneRunText(const SweepResult& result, Extent extent) {
  return CountsText(result) + (extent == Extent::kShrunk ? "" : NeverStruckText(result)) +
         NotJudgedText(result) + AdviceText(result, "run");
}

std::string UntestedHeadline(const Shortfall& shortfall) {
  std::set<std::string> subjects;
  for (const Gap& gap : shortfall.untested) subjects.insert(gap.subject);
  return Counted(subjects.size(), "subject") + (subjects.size() == 1 ? " was" : " were") +
         " not tested";
}

}  // namespace dejanet
