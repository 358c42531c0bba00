// Shows a step whose kind and node were drawn after it began, which Sim::BeginStep() cannot.

#ifndef DEJANET_SCENARIOS_SWARM_STEP_LINE_H_
#define DEJANET_SCENARIOS_SWARM_STEP_LINE_H_

#include <cstdint>
#include <string_view>

#include "dejanet/sim/sim.h"

namespace dejanet::swarm {

inline void AddStepLine(Node& node, std::string_view kind, uint64_t number, std::string_view line) {
  node.sim().trace().Add({.kind = TraceEvent::Kind::kStep,
                          .node = node.index(),
                          .value = static_cast<int64_t>(number),
                          .bytes = kind});
  node.Note(line);
}

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_STEP_LINE_H_
