// A replay file of a scenario, with the copy of the scenario that it holds.

#ifndef DEJANET_CLI_LOADED_REPLAY_H_
#define DEJANET_CLI_LOADED_REPLAY_H_

#include <string>

#include "absl/status/statusor.h"
#include "scenarios/scenario_file.h"
#include "sim/drivers/replay_file.h"

namespace dejanet::cli {

struct LoadedReplay {
  ReplayFile file;
  LoadedScenario scenario;
};

// Errors begin with `path`.
absl::StatusOr<LoadedReplay> LoadReplay(const std::string& path);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_LOADED_REPLAY_H_
