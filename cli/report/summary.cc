#include "cli/report/summary.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/report/terminal.h"

namespace dejanet {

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

namespace {

std::string FaultsText(const SweepResult& result) {
  constexpr size_t kColumns = 3;
  std::string text;
  if (result.not_judged > 0) {
    absl::StrAppend(&text, "Not judged: ", Counted(result.not_judged, "connection end"),
                    " in MQTT 3.1, or in TLS or WebSocket with no plaintext tap, or that a guest "
                    "never opened.\n");
  }
  size_t shown = 0;
  for (size_t i = 0; i < kFaults.size(); ++i) {
    if (result.faults[i] == 0) continue;
    if (shown == 0) text += "Faults that struck:";
    absl::StrAppendFormat(&text, "%s%12s %s", shown % kColumns == 0 ? "\n" : "",
                          WithCommas(result.faults[i]), std::string(kFaults[i].name.text()));
    if (++shown % kColumns != 0)
      text.append(18 - std::min<size_t>(17, kFaults[i].name.text().size()), ' ');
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

}  // namespace

std::string SummaryText(const SweepResult& result, std::string_view unit,
                        std::optional<double> wall_seconds) {
  return absl::StrCat(Counted(result.seeds, unit), ", ", RoughDuration(result.virtual_time.count()),
                      " of virtual time", wall_seconds ? " in " + RoughDuration(*wall_seconds) : "",
                      ", trace hash ", HashText(result.trace_hash), "\n", FaultsText(result),
                      PeaksText(result), MarksText(result));
}

}  // namespace dejanet
