// Puts a client's WebSocket messages into other frames than its WebSocket layer would.

#ifndef DEJANET_SCENARIOS_SWARM_REFRAMING_H_
#define DEJANET_SCENARIOS_SWARM_REFRAMING_H_

#include "dejanet/core/loop/connection.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

// Stack it just below the WebSocket layer. It frees itself when it leaves its connection.
Layer& NewReframer(Framing framing);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_REFRAMING_H_
