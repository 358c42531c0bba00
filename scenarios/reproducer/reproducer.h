// Writes a finding as a Python script that shows it on loopback without dejanet, and as the text of
// a bug report. docs/reproducers.md describes both.

#ifndef DEJANET_SCENARIOS_REPRODUCER_REPRODUCER_H_
#define DEJANET_SCENARIOS_REPRODUCER_REPRODUCER_H_

#include <string>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/record.h"

namespace dejanet::reproducer {

struct Reproducer {
  std::string script;
  std::string report;  // In Markdown.
  std::string doubt;   // If there is one, the script can show the bug but not that it is gone.
};

// For the run that `record` gives. Both texts call the script `name`. An error gives the cause why
// the finding cannot be shown this way.
absl::StatusOr<Reproducer> Make(const LoadedScenario& scenario, const Recording& record,
                                const std::string& name);

}  // namespace dejanet::reproducer

#endif  // DEJANET_SCENARIOS_REPRODUCER_REPRODUCER_H_
