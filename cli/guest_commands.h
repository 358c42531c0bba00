// The programs that a scenario starts on the real machine, with all that it can tell them.

#ifndef DEJANET_CLI_GUEST_COMMANDS_H_
#define DEJANET_CLI_GUEST_COMMANDS_H_

#include <string>
#include <vector>

#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::cli {

struct GuestCommand {
  // Its first word is the program's full path. Fields are not filled in.
  guest::Program program;
  // A line for each text of the scenario's choosing that a field brings into it.
  std::vector<std::string> fields;
};

std::vector<GuestCommand> GuestCommandsOf(const LoadedScenario& scenario);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_GUEST_COMMANDS_H_
