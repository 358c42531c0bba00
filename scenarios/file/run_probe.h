// Has the probe look at a scenario's brokers, in a process of its own.

#ifndef DEJANET_SCENARIOS_FILE_RUN_PROBE_H_
#define DEJANET_SCENARIOS_FILE_RUN_PROBE_H_

#include <string>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// What it found, in TOML, for Loaders::probe. Empty if there was nothing to find.
absl::StatusOr<std::string> RunProbe(const Spec& spec);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_RUN_PROBE_H_
