// One line of text for a packet, for timelines and logs. Not for firmware.
//
//   PUBLISH qos=1 id=7 dup "sensors/3" 64 bytes

#ifndef DEJANET_CORE_MQTT_DESCRIBE_H_
#define DEJANET_CORE_MQTT_DESCRIBE_H_

#include <string>
#include <string_view>

#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

// Passwords and payloads are never shown. Codes are as `version` has them on the wire.
std::string Describe(const Packet& packet, Version version = Version::k5);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_DESCRIBE_H_
