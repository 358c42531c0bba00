// Plays one run again, for its timeline, a debugger, a page or a packet capture.

#ifndef DEJANET_HARNESS_PLAYBACK_H_
#define DEJANET_HARNESS_PLAYBACK_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "dejanet/harness/report/page.h"
#include "dejanet/harness/report/timeline.h"
#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet {

struct Playback {
  RunResult result;
  Timeline timeline;
  Recording record;
};

// In another process, so that a crash is a result like any other.
Playback Play(const Scenario& scenario, ChoiceSource& source);
// In this process, where a debugger can follow. Unless it is 0, the event of number `break_at`
// raises SIGTRAP, with the code that caused it on the stack.
Playback PlayHere(const Scenario& scenario, ChoiceSource& source, uint64_t break_at);

// It adds the plots that the timeline itself gives.
Page PageOf(const Timeline& timeline, Plots plots, const std::optional<Violation>& violation,
            const std::string& subject);

// An empty path is not written.
struct RunFiles {
  std::filesystem::path html;
  std::filesystem::path pcap;
};

// Runs the scenario once more, if there is a file to write. `subject` heads the page.
absl::Status SaveRun(const Scenario& scenario, ChoiceSource& source, const std::string& subject,
                     const RunFiles& files);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_PLAYBACK_H_
