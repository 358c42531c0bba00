// Tells the harness of MQTT's rules and packets.

#ifndef DEJANET_SCENARIOS_MQTT_PROTOCOL_H_
#define DEJANET_SCENARIOS_MQTT_PROTOCOL_H_

namespace dejanet {

// MqttJudge's source file calls this before main(). Further calls do nothing.
bool RegisterMqtt();

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_PROTOCOL_H_
