// TLS and WebSocket for a fleet's nodes, with generated certificates and a tap on top.

#ifndef DEJANET_SCENARIOS_SUBJECTS_WRAPPING_H_
#define DEJANET_SCENARIOS_SUBJECTS_WRAPPING_H_

#include <cstdint>
#include <string>

#include "dejanet/core/broker/settings.h"
#include "dejanet/core/loop/connection.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/transport.h"
#include "dejanet/sim/node.h"

namespace dejanet {

// `lowest`, if any, goes below the others.
void WrapAccepted(Connection& connection, Node& node, const mqtt::ListenerSettings& listener,
                  const CertificateSpec& certificate, Layer* lowest = nullptr);
// `below_websocket`, if any, gets the frames.
void WrapOutgoing(Connection& connection, Node& node, MqttTransport transport,
                  const std::string& host, uint16_t port, Layer* below_websocket = nullptr);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_WRAPPING_H_
