// A replay file may come from anybody, and holds commands. So dejanet remembers the commands that
// its user has chosen to run, as digests in $XDG_STATE_HOME/dejanet/trusted, and runs no others.

#ifndef DEJANET_CLI_TRUST_H_
#define DEJANET_CLI_TRUST_H_

#include <string>

#include "dejanet/scenarios/scenario_file.h"

namespace dejanet::cli {

// Warns if it cannot remember them.
void TrustCommandsOf(const LoadedScenario& scenario);

// The commands that this user has not run before, as printable text. Empty if there are none.
std::string UntrustedCommandsOf(const LoadedScenario& scenario);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_TRUST_H_
