// Tells the harness of MQTT's rules and packets.

#ifndef DEJANET_SCENARIOS_MQTT_PROTOCOL_H_
#define DEJANET_SCENARIOS_MQTT_PROTOCOL_H_

#include <string_view>

namespace dejanet {

// The summary's counts: CONNACKs that accept, and PUBLISH packets to and from brokers.
inline constexpr std::string_view kConnectionsCount = "connections";
inline constexpr std::string_view kPublishedCount = "published";
inline constexpr std::string_view kDeliveredCount = "delivered";

// MqttJudge's source file calls this before main(). Further calls do nothing.
bool RegisterMqtt();

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_PROTOCOL_H_
