// Takes a script's steps, in place of drawing them, and ends as any swarm run does.

#ifndef DEJANET_SCENARIOS_SWARM_PLAY_H_
#define DEJANET_SCENARIOS_SWARM_PLAY_H_

#include "dejanet/scenarios/swarm/actor.h"
#include "dejanet/scenarios/swarm/swarm.h"

namespace dejanet::swarm {

// The steps get the numbers that the Sim's source takes, and the network's noise is drawn from it.
void Play(Sim& sim, const Script& script, const Options& options, ClientMaker make_client);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_PLAY_H_
