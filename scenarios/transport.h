// What carries MQTT between simulated nodes.
//
//   fleet.AddBroker("broker", {.listeners = {Over(MqttTransport::kWss, {.port = 443})}});
//   fleet.AddClient("sensor");   // uses its listener's transport

#ifndef DEJANET_SCENARIOS_TRANSPORT_H_
#define DEJANET_SCENARIOS_TRANSPORT_H_

#include <array>
#include <cstdint>

#include "dejanet/core/broker/settings.h"

namespace dejanet {

enum class MqttTransport : uint8_t { kTcp, kTls, kWs, kWss };

// In the order of MqttTransport.
inline constexpr std::array kTransportNames = {"tcp", "tls", "ws", "wss"};

constexpr bool UsesTls(MqttTransport transport) {
  return transport == MqttTransport::kTls || transport == MqttTransport::kWss;
}

constexpr bool UsesWebSocket(MqttTransport transport) { return transport >= MqttTransport::kWs; }

inline MqttTransport TransportOf(const mqtt::ListenerSettings& listener) {
  using enum MqttTransport;
  if (listener.protocol == mqtt::ListenerProtocol::kMqtt) return listener.uses_tls() ? kTls : kTcp;
  return listener.uses_tls() ? kWss : kWs;
}

// A simulated listener reads no files: whatever they are called, its certificates are generated.
inline mqtt::ListenerSettings Over(MqttTransport transport, mqtt::ListenerSettings listener = {}) {
  using enum mqtt::ListenerProtocol;
  listener.protocol = UsesWebSocket(transport) ? kWebSockets : kMqtt;
  listener.certfile = listener.keyfile = listener.cafile = UsesTls(transport) ? "generated" : "";
  listener.require_certificate &= UsesTls(transport);
  return listener;
}

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_TRANSPORT_H_
