// Decode() without SUBSCRIBE and UNSUBSCRIBE, which a client never reads. It spares an MCU most of
// a kilobyte of flash.

#ifndef DEJANET_CORE_MQTT_CLIENT_DECODE_H_
#define DEJANET_CORE_MQTT_CLIENT_DECODE_H_

#include <string_view>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet::mqtt {

Decoded DecodeInClient(std::string_view bytes, Version version, Sender sender);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_CLIENT_DECODE_H_
