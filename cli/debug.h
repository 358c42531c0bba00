// dejanet replay --gdb.

#ifndef DEJANET_CLI_DEBUG_H_
#define DEJANET_CLI_DEBUG_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/harness/playback.h"

namespace dejanet::cli {

// Plays the run in this process, with gdb on the one board or guest among `nodes`, or among all
// nodes if that is empty. It stops once the run has had `events` events.
absl::StatusOr<Playback> PlayUnderGdb(const Scenario& scenario, ChoiceSource& source, uint16_t port,
                                      const std::vector<std::string>& nodes, uint64_t events);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_DEBUG_H_
