// From a failing seed to something that a person can read and replay.

#ifndef DEJANET_CLI_REPORT_FINDING_H_
#define DEJANET_CLI_REPORT_FINDING_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/report/terminal.h"
#include "cli/report/timeline.h"
#include "sim/drivers/replay_file.h"
#include "sim/drivers/run.h"
#include "sim/drivers/sweep.h"

namespace dejanet {

// One run, with all that it did.
struct Playback {
  RunResult result;
  std::unique_ptr<Timeline> timeline;
  Record record;
};

Playback Play(const Scenario& scenario, ChoiceSource& source);

struct Finding {
  SweepFailure failure;
  // Neither is there when the run kills its process.
  std::optional<Playback> playback;
  std::string replay_file;
};

// Runs the failing seed again and saves it in `folder`. `subject` names the test or scenario.
absl::StatusOr<Finding> Investigate(const Scenario& scenario, const SweepFailure& failure,
                                    ReplayFile subject, const std::filesystem::path& folder);

// What to tell the user when a replay asked for a draw that its file lacks.
std::string DivergenceText(const std::string& first_missing_draw);

// The rule, what it demands, and how it was broken.
std::string ViolationText(const Violation& violation, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_FINDING_H_
