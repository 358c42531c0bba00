#include "dejanet/cli/output.h"

#include <iostream>

#include "dejanet/harness/report/text.h"
#include "dejanet/os/text.h"
#include "nlohmann/json.hpp"

namespace dejanet::cli {

Exit BadInput(const absl::Status& status) {
  std::cerr << PrintableLines(std::string(status.message()), "");
  return Exit::kBadInput;
}

void Warn(std::string_view text) { std::cerr << "warning: " << Printable(text) << "\n"; }

absl::Status ErrorOf(const SweepFailure& failure) {
  const bool out_of_memory = failure.violation.outcome == RunOutcome::kOutOfMemory;
  return absl::FailedPreconditionError(
      failure.violation.detail + "\nSeed " + std::to_string(failure.seed) +
      " could not be simulated, so there is no verdict. " +
      (out_of_memory ? "Allow it more memory, or use fewer nodes or --jobs."
                     : "`replay` with that seed shows its output."));
}

void PrintJson(const SweepResult& result, const std::vector<FailureRow>& failures) {
  using Json = nlohmann::ordered_json;
  Json json = {{"seeds", result.seeds},
               {"virtual_seconds", result.virtual_time.count()},
               {"trace_hash", HashText(result.trace_hash)},
               {"faults", Json::object()},
               {"not_judged", result.not_judged},
               {"unreached", result.Unreached()},
               {"failures", Json::array()}};
  for (const Fault fault : AllFaults()) {
    json["faults"][std::string(InfoOf(fault).name.text())] =
        result.faults[static_cast<size_t>(fault)];
  }
  for (const auto& [image, peak] : result.peaks) {
    json["firmware"][image] = {{"flash", peak.flash}, {"stack", peak.stack}, {"heap", peak.heap}};
  }
  for (const auto& [failure, steps, replay_file] : failures) {
    json["failures"].push_back({{"seed", failure.seed},
                                {"rule", failure.violation.rule},
                                {"detail", failure.violation.detail},
                                {"count", failure.count},
                                {"steps", steps},
                                {"replay_file", replay_file.empty() ? Json() : Json(replay_file)}});
  }
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace dejanet::cli
