// WebSocket (RFC 6455) with the subprotocol "mqtt" as a layer. Stack it on a connection's OPEN:
//
//   StackWebSocketClient(connection, "broker.example.org:8080", "/mqtt");
//
// WS_OPEN announces the upgrade, and a client's CONNECT follows it. Each Send() is one binary
// message. Payloads join the stream in received() as they arrive, and WS_MSG marks the end of a
// message with as much of it as is still unconsumed. WS_CTL shows pings, pongs and the close, which
// the layer answers by itself.

#ifndef DEJANET_CORE_LAYERS_WEBSOCKET_H_
#define DEJANET_CORE_LAYERS_WEBSOCKET_H_

#include <string>

#include "dejanet/core/loop/connection.h"

namespace dejanet {

// It serves any path.
void StackWebSocketServer(Connection& connection);
// `authority` is the Host field. Neither may hold a space or a control character.
void StackWebSocketClient(Connection& connection, std::string authority, std::string path);

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_WEBSOCKET_H_
