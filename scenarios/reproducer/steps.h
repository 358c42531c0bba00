// Turns a dialogue into the steps of a script, which end in its verdict. player.py runs them.

#ifndef DEJANET_SCENARIOS_REPRODUCER_STEPS_H_
#define DEJANET_SCENARIOS_REPRODUCER_STEPS_H_

#include <string>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/reproducer/dialogue.h"

namespace dejanet::reproducer {

struct Steps {
  std::string code;   // The body of a function that takes `run`.
  std::string story;  // The same for a person, indented by four spaces.
};

// An error gives the cause why the finding does not show in the program's packets.
absl::StatusOr<Steps> StepsOf(const Dialogue& dialogue, bool is_broker);

}  // namespace dejanet::reproducer

#endif  // DEJANET_SCENARIOS_REPRODUCER_STEPS_H_
