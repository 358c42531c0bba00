// dejanet replay --gdb.

#ifndef DEJANET_CLI_DEBUG_FIRMWARE_H_
#define DEJANET_CLI_DEBUG_FIRMWARE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/harness/playback.h"

namespace dejanet::cli {

// Plays the run in this process, with gdb on the one board among `nodes`, or among all nodes if
// that is empty.
absl::StatusOr<Playback> PlayUnderGdb(const Scenario& scenario, ChoiceSource& source, uint16_t port,
                                      const std::vector<std::string>& nodes);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_DEBUG_FIRMWARE_H_
