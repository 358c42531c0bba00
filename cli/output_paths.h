// Keeps a slip on the command line from destroying a file that the user needs.

#ifndef DEJANET_CLI_OUTPUT_PATHS_H_
#define DEJANET_CLI_OUTPUT_PATHS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/scenarios/scenario_file.h"

namespace dejanet::cli {

// The files that it was read from, its images, and whatever its guests' commands name.
std::vector<std::string> InputsOf(const LoadedScenario& scenario);

// Refuses an output that is an input, a replay file or another output. Empty paths do not count.
absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs);

// For a run that has no outcome. It replaces an earlier run's JUnit file, but leaves any other file
// alone, since that might be an input.
absl::Status SaveErrorAsJunit(const std::string& path, const absl::Status& error);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_OUTPUT_PATHS_H_
