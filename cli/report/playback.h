// One run, with all that it did.

#ifndef DEJANET_CLI_REPORT_PLAYBACK_H_
#define DEJANET_CLI_REPORT_PLAYBACK_H_

#include <cstdint>
#include <string>

#include "cli/report/terminal.h"
#include "cli/report/timeline.h"
#include "sim/drivers/record.h"
#include "sim/drivers/run.h"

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

// What to tell the user when a replay asked for a draw that its file lacks.
std::string DivergenceText(const std::string& first_missing_draw);

// The rule, what it demands, and how it was broken.
std::string ViolationText(const Violation& violation, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_PLAYBACK_H_
