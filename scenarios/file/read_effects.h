// Refuses settings that are well formed but cannot take effect. Whoever wrote one believes that
// something is being tested which is not.

#ifndef DEJANET_SCENARIOS_FILE_READ_EFFECTS_H_
#define DEJANET_SCENARIOS_FILE_READ_EFFECTS_H_

#include "dejanet/os/toml_reader.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Each takes a table, and what has been read from it. The faults need the whole of the spec.
void CheckFaultsTakeEffect(const config::Value& faults, const Spec& spec);
void CheckGroupTakesEffect(const config::Value& table, const GroupSpec& group);
void CheckStepTakesEffect(const config::Value& table, const StepSpec& step, bool on_guest);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_EFFECTS_H_
