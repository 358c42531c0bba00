// Builds a Spec's fleet in a Sim, and runs it to its end.

#ifndef DEJANET_SCENARIOS_FILE_RUN_SPEC_H_
#define DEJANET_SCENARIOS_FILE_RUN_SPEC_H_

#include <memory>
#include <string>

#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Takes the place of the node of that name, outside a general search.
struct StandIn {
  std::string name;
  const BrokerAdapter* broker = nullptr;
  const ClientAdapter* client = nullptr;
};

// The Sim keeps its share of `spec`.
void RunSpec(std::shared_ptr<const Spec> spec, Sim& sim, const StandIn& stand_in = {});

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_RUN_SPEC_H_
