// Lets RapidCheck answer a simulation's draws, so that it generates and shrinks them together with
// the property's own arguments.
//
//   RC_GTEST_PROP(Echo, ReturnsAnyText, (const std::string& text)) {
//     CheckScenario([&](Sim& sim) { ...; RC_ASSERT(echoed == text); });
//   }

#ifndef DEJANET_TESTING_RAPIDCHECK_DRIVER_H_
#define DEJANET_TESTING_RAPIDCHECK_DRIVER_H_

#include <functional>

#include "dejanet/sim/sim.h"

namespace dejanet {

// Only inside a RapidCheck property, which it fails if the run breaks a rule. The failure has
// the timeline, and the run's draws are saved for DEJANET_REPLAY.
void CheckScenario(const std::function<void(Sim&)>& scenario);

}  // namespace dejanet

#endif  // DEJANET_TESTING_RAPIDCHECK_DRIVER_H_
