#include "dejanet/harness/report/counterexample.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "dejanet/harness/report/page.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

// In the order of PropertyKind.
constexpr std::array kHowBroken = {
    "it does not hold in the last state", "no state satisfies it",
    "it does not hold in the last state, where nothing more has to happen",
    "this run is fair, and never comes to it", "this run is fair, and never comes to its goal"};

std::string ChangeText(const explore::Change& change) {
  return absl::StrCat(change.fact, ": ", change.before, change.before.empty() ? "" : " -> ",
                      change.after.empty() ? "none" : change.after);
}

std::string ChangesText(const std::vector<explore::Change>& changes, const Palette& palette) {
  std::string text;
  for (const explore::Change& change : changes) {
    absl::StrAppend(&text, "        ", palette.Paint(Colour::kFaint, Printable(ChangeText(change))),
                    "\n");
  }
  return text;
}

Violation ViolationOf(const explore::Counterexample& found) {
  return {found.rule,
          found.detail.empty() ? kHowBroken[static_cast<size_t>(found.kind)] : found.detail,
          Time(std::chrono::seconds(found.path.steps.size()))};
}

}  // namespace

std::string PathText(const explore::Path& path, const Palette& palette) {
  std::string text = "      at the start\n" + ChangesText(path.initial_facts, palette);
  for (size_t i = 0; i < path.steps.size(); ++i) {
    if (path.loop_start == i) text += palette.Paint(Colour::kYellow, "      and for ever:") + "\n";
    absl::StrAppendFormat(&text, "%4d  %s\n%s", i + 1, Printable(path.steps[i].name),
                          ChangesText(path.steps[i].changes, palette));
  }
  if (path.loop_start == path.steps.size())
    text += palette.Paint(Colour::kYellow, "      and nothing more has to happen") + "\n";
  return text;
}

std::string CounterexampleText(const explore::Counterexample& found, const Palette& palette) {
  const std::string broken = ViolationText(ViolationOf(found), palette);
  if (found.kind == explore::PropertyKind::kReachable) return "The model broke " + broken;
  return absl::StrCat(PathText(found.path, palette), "\n", Counted(found.path.steps.size(), "step"),
                      " broke ", broken);
}

std::string ReplayedHtml(const explore::Replayed& replayed, const std::string& model) {
  using Kind = TimelineEntry::Kind;
  const explore::Path& path = replayed.path;
  Page page{.subject = model + ", " + Counted(path.steps.size(), "step"),
            .nodes = {model},
            .timed = false};
  if (replayed.violation) page.violation = ViolationOf(*replayed.violation);
  const auto add = [&](size_t step, Kind kind, const std::string& text,
                       const std::vector<explore::Change>& changes) {
    const Time number{std::chrono::seconds(step)};
    page.entries.push_back({.time = number, .kind = kind, .node = 0, .text = text});
    for (const explore::Change& change : changes)
      page.entries.push_back({.time = number, .node = 0, .text = ChangeText(change)});
  };
  add(0, Kind::kLife, "at the start", path.initial_facts);
  for (size_t i = 0; i < path.steps.size(); ++i) {
    if (path.loop_start == i) add(i, Kind::kLife, "and for ever:", {});
    add(i + 1, Kind::kStep, path.steps[i].name, path.steps[i].changes);
  }
  return PageHtml(page);
}

std::string LimitName(explore::Limit limit) {
  constexpr std::array kNames = {"", "depth", "time", "memory", "interrupt"};
  return kNames[static_cast<size_t>(limit)];
}

std::string SearchText(const explore::Result& result) {
  const double rate = static_cast<double>(result.states) / std::max(result.seconds, 1e-6);
  std::string text =
      absl::StrFormat("%s and %s to depth %d, in %.2f s (%s states a second)\n",
                      Counted(result.states, "state"), Counted(result.transitions, "transition"),
                      result.depth, result.seconds, WithCommas(static_cast<uint64_t>(rate)));
  if (result.violation && !result.complete) return text;
  for (size_t i = 0; i < result.reached.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "Reached: " : ", ", Printable(result.reached[i]),
                    i + 1 == result.reached.size() ? "\n" : "");
  }
  if (result.miss_chance > 0) {
    absl::StrAppendFormat(&text, "The chance that a shared fingerprint hid a state is %.0e\n",
                          result.miss_chance);
  }
  return text;
}

std::string ReplayedText(const explore::Replayed& replayed, const Palette& palette) {
  if (replayed.violation) return CounterexampleText(*replayed.violation, palette);
  explore::Path path = replayed.path;
  path.loop_start.reset();
  std::string text = absl::StrCat(PathText(path, palette), "\n", Counted(path.steps.size(), "step"),
                                  " broke no rule\n");
  if (replayed.impossible_step) {
    absl::StrAppend(&text, "The model has changed: the file's next step, \"",
                    Printable(*replayed.impossible_step), "\", is not possible here\n");
  }
  return text;
}

}  // namespace dejanet
