// Describes the packets inside WebSocket, for an end whose tap does not take the frames off.

#ifndef DEJANET_SCENARIOS_WEBSOCKET_DISSECTOR_H_
#define DEJANET_SCENARIOS_WEBSOCKET_DISSECTOR_H_

#include <memory>

#include "dejanet/harness/dissector.h"

namespace dejanet {

// A direction that does not begin with HTTP goes to `inner` as it is.
std::unique_ptr<Dissector> InsideWebSocket(std::unique_ptr<Dissector> inner);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_WEBSOCKET_DISSECTOR_H_
