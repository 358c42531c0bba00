// The three acknowledgements that a receiver sends, in one shape.

#ifndef DEJANET_MODEL_MONITORS_MQTT_ANSWER_H_
#define DEJANET_MODEL_MONITORS_MQTT_ANSWER_H_

#include <cstdint>

#include "dejanet/core/mqtt/types.h"

namespace dejanet::shadow {

struct Answer {
  mqtt::PacketType type;  // PUBACK, PUBREC or PUBCOMP.
  uint16_t id;
  mqtt::Reason reason;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_ANSWER_H_
