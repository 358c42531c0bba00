// Lets a fuzzer's bytes answer a scenario's draws.
//
//   DEJANET_FUZZ(input) { dejanet::FuzzScenario(MyScenario, input); }
//
// To shrink a crashing input into a replay file, give it as DEJANET_FUZZ_INPUT to a DEJANET_TEST
// that runs the same scenario.

#ifndef DEJANET_TESTING_FUZZ_SCENARIO_H_
#define DEJANET_TESTING_FUZZ_SCENARIO_H_

#include <functional>
#include <string_view>

#include "dejanet/sim/sim.h"

namespace dejanet {

// If the run breaks a rule, this prints it and `advice`, and aborts.
void FuzzScenario(
    const std::function<void(Sim&)>& scenario, std::string_view input,
    std::string_view advice = "To shrink it, set DEJANET_FUZZ_INPUT for a test of this scenario.");

}  // namespace dejanet

#endif  // DEJANET_TESTING_FUZZ_SCENARIO_H_
