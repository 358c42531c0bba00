// From a failing run to something that a person can read and replay.

#ifndef DEJANET_CLI_REPORT_FINDING_H_
#define DEJANET_CLI_REPORT_FINDING_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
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

inline constexpr std::chrono::seconds kLongestShrink(30);

struct Investigation {
  ReplayFile subject;  // Names the test or the scenario.
  std::filesystem::path folder;
  std::optional<ShrinkOptions> shrink;
};

struct Finding {
  SweepFailure failure;              // With the violation as the shrunk run gave it.
  std::optional<Playback> playback;  // None if the failure does not repeat.
  Recording record;                  // Of that run.
  uint64_t steps_before = 0;
  std::string replay_file;   // Empty if there is none.
  bool file_is_new = false;  // No earlier run had saved the same finding there.
  absl::Status saved;

  uint64_t steps() const { return playback ? playback->timeline.steps() : 0; }
};

// Runs the failure again from `source`, and saves it as a replay file. `run` goes into the file's
// name, and tells the run from the subject's others: "seed7".
Finding SaveFinding(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation, const std::string& run);

// Shrinks it while `proceed` allows, if the investigation asks for that, and saves it again.
void ShrinkFinding(const Scenario& scenario, const Investigation& investigation,
                   const std::function<bool()>& proceed, Finding& finding);

// The rule and the short timeline. `what` opens the sentence: "Seed 7".
std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_FINDING_H_
