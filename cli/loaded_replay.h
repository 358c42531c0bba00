// The two ways in which the commands come by a scenario: the user names it, or a replay file holds
// a copy. Only the first is trusted to start programs.

#ifndef DEJANET_CLI_LOADED_REPLAY_H_
#define DEJANET_CLI_LOADED_REPLAY_H_

#include <string>

#include "absl/status/statusor.h"
#include "dejanet/cli/commands.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/replay_file.h"

namespace dejanet::cli {

struct LoadedReplay {
  ReplayFile file;
  LoadedScenario scenario;
};

// Errors begin with `path`. Without `trust`, a command that the user has never run is an error.
absl::StatusOr<LoadedReplay> LoadReplay(const std::string& path, bool trust,
                                        const SubjectOptions& options);

// As LoadScenario(), and from then on replay files may run the same commands.
absl::StatusOr<LoadedScenario> LoadOwnScenario(const std::string& path,
                                               const SubjectOptions& options);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_LOADED_REPLAY_H_
