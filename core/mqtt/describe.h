// One line of text for a packet, for timelines and logs. Not for firmware.
//
//   PUBLISH qos=1 id=7 dup "sensors/3" 64 bytes

#ifndef DEJANET_CORE_MQTT_DESCRIBE_H_
#define DEJANET_CORE_MQTT_DESCRIBE_H_

#include <string>
#include <string_view>

#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

// Passwords and payloads are never shown.
std::string Describe(const Packet& packet);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_DESCRIBE_H_
