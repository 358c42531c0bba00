// What can be told about a run from its scenario alone.

#ifndef DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_PREDICTION_H_
#define DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_PREDICTION_H_

#include <cstdint>

#include "dejanet/scenarios/file/spec.h"
#include "dejanet/sim/violation.h"

namespace dejanet::random_scenarios {

// Whether the finding is a `never-idle` that the scenario accounts for: it names a client and a
// cause that can indeed hold that client up for good, or the workload can outlast the time to
// settle.
bool IsForeseen(const scenario::Spec& spec, const Violation& finding);

// Roughly how many packets a run may take. A large one, or a TLS handshake, counts as many.
uint64_t EstimateWork(const scenario::Spec& spec);

}  // namespace dejanet::random_scenarios

#endif  // DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_PREDICTION_H_
