// A swarm's client on the Linux port. It connects over loopback to its end of the relay, which
// passes each connection on from `node`, where the script's faults strike.

#ifndef DEJANET_SCENARIOS_CONFIRM_LINUX_CLIENT_H_
#define DEJANET_SCENARIOS_CONFIRM_LINUX_CLIENT_H_

#include <filesystem>
#include <memory>

#include "dejanet/scenarios/confirm/stage.h"
#include "dejanet/scenarios/swarm/peer.h"

namespace dejanet::confirm {

// A durable client keeps its journal in `folder`.
std::unique_ptr<swarm::Peer> MakeLinuxClient(Stage& stage, Node& node, const Node& broker,
                                             const swarm::ClientSetup& setup,
                                             const std::filesystem::path& folder);

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_LINUX_CLIENT_H_
