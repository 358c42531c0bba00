// Shows the monitors and the timeline what a connection carries inside TLS or WebSocket.
//
//   void StackLayers(Connection& connection) override {
//     layers_.Stack(connection);
//     StackTap(connection, node);
//   }

#ifndef DEJANET_SCENARIOS_TAP_H_
#define DEJANET_SCENARIOS_TAP_H_

#include "dejanet/core/loop/connection.h"
#include "dejanet/sim/node.h"

namespace dejanet {

// Call it on OPEN, between the wrapping layers and the protocol inside them.
void StackTap(Connection& connection, Node& node);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_TAP_H_
