// Takes a script's steps, in place of drawing them, and ends as any swarm run does.

#ifndef DEJANET_SCENARIOS_SWARM_PLAY_H_
#define DEJANET_SCENARIOS_SWARM_PLAY_H_

#include <functional>
#include <memory>

#include "dejanet/scenarios/swarm/peer.h"
#include "dejanet/scenarios/swarm/swarm.h"

namespace dejanet::swarm {

// Called at each boot of a client's node. Such a client is not judged.
using ClientMaker = std::function<std::unique_ptr<Peer>(Node&, const ClientSetup&)>;

// The steps get the numbers that the Sim's source takes, and the network's noise is drawn from it.
void Play(Sim& sim, const Script& script, const Options& options, ClientMaker make_client);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_PLAY_H_
