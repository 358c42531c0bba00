// Looks for failures in a scenario, and shrinks and saves each one. The command line and
// DEJANET_TEST share this.

#ifndef DEJANET_HARNESS_SEARCH_H_
#define DEJANET_HARNESS_SEARCH_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/harness/playback.h"
#include "dejanet/os/terminal.h"
#include "dejanet/sim/drivers/enumerate.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "dejanet/sim/drivers/shrink.h"
#include "dejanet/sim/drivers/sweep.h"

namespace dejanet {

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
  bool seed_replays = true;  // Its seed alone gives a run that ends in it.

  uint64_t steps() const { return playback ? playback->timeline.steps() : 0; }
};

// Both write its record as a replay file. `run` goes into the name of a new one: "seed7".
void SaveAsNew(const Investigation& investigation, const std::string& run, Finding& finding);
void SaveAgain(const Investigation& investigation, Finding& finding);

// The rule and the short timeline. `what` opens the sentence: "Seed 7".
std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette);

// A sweep, unless `enumerate` or `fuzz_input` is set. Search() supplies each `proceed`, and the
// guide.
struct SearchPlan {
  SweepOptions sweep;
  std::optional<EnumerateOptions> enumerate;
  std::optional<std::string> fuzz_input;
  // If there is one, the sweep is guided. It is the corpus's folder, or empty if none is to last.
  std::optional<std::filesystem::path> corpus;
  Duration time_limit = kForever;  // Real time, shrinking included.
  bool open_ended = false;         // The time limit is the plan, and not the number of seeds.
  Extent extent = Extent::kWhole;
};

bool IsComplete(const SweepResult& runs, const SearchPlan& plan);

struct SearchOutcome {
  SweepResult runs;
  std::vector<Finding> findings;
  Shortfall shortfall;
  bool complete = true;       // It made every run of its plan, and at least one.
  std::string unit = "seed";  // What `runs` counts.
  absl::Status corpus;        // Whether it could be read and written.
  std::string caveat;         // What the search left out, in a sentence.

  // "Seed 7".
  std::string NameOf(const Finding& finding) const;
};

// `investigation` says what to do about each broken rule, whose run is saved as soon as it is
// found. Progress goes to standard error. The search ends early once Interrupted().
SearchOutcome Search(const Scenario& scenario, const SearchPlan& plan,
                     const std::function<Investigation(const Violation&)>& investigation);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_SEARCH_H_
