// From a failing run to something that a person can read and replay.

#ifndef DEJANET_CLI_REPORT_FINDING_H_
#define DEJANET_CLI_REPORT_FINDING_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "cli/report/playback.h"
#include "cli/report/terminal.h"
#include "sim/drivers/replay_file.h"
#include "sim/drivers/shrink.h"
#include "sim/drivers/sweep.h"

namespace dejanet {

struct Investigation {
  ReplayFile subject;  // Names the test or the scenario.
  std::filesystem::path folder;
  std::optional<ShrinkOptions> shrink;  // It gets half a minute at most.
};

struct Finding {
  SweepFailure failure;              // With the violation as the shrunk run gave it.
  std::optional<Playback> playback;  // None if the failure does not repeat.
  Recording record;                  // Of that run.
  uint64_t steps_before = 0;
  std::string replay_file;  // Empty if there is none.
  absl::Status saved;

  uint64_t steps() const { return playback ? playback->timeline.steps() : 0; }
};

// Runs the failure again from `source`, shrinks it, and saves it as a replay file.
Finding Investigate(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation);

// The rule and the short timeline. `what` opens the sentence: "Seed 7".
std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_FINDING_H_
