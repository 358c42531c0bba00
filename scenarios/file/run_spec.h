// Builds a Spec's fleet in a Sim, and runs it to its end.

#ifndef DEJANET_SCENARIOS_FILE_RUN_SPEC_H_
#define DEJANET_SCENARIOS_FILE_RUN_SPEC_H_

#include <memory>

#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// The Sim keeps its share of `spec`.
void RunSpec(std::shared_ptr<const Spec> spec, Sim& sim);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_RUN_SPEC_H_
