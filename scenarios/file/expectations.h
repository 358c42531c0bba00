// Holds nodes to a scenario's `expect` tables. Each fails the run as soon as it is broken.

#ifndef DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_
#define DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_

#include "dejanet/scenarios/file/spec.h"
#include "dejanet/scenarios/fleet.h"

namespace dejanet::scenario {

// Call them at time zero. `expect` must outlive the Sim's nodes.
void Expect(const BrokerExpectations& expect, FleetBroker broker);
void Expect(const ClientExpectations& expect, FleetClient client, Fleet fleet);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_
