// Decodes a socket's bytes, and hands each packet to the families of rules that it concerns.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PACKETS_H_
#define DEJANET_MODEL_MONITORS_MQTT_PACKETS_H_

#include <cstdint>
#include <string_view>

#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

// Whatever passes the socket from now on goes unseen.
void LoseSight(const Context& context, uint32_t socket);
void BytesRead(const Context& context, uint32_t socket, std::string_view bytes);
// `cause` is a literal.
void FaultyWrappingRead(const Context& context, uint32_t socket, const char* cause);
void BytesWritten(const Context& context, uint32_t socket, std::string_view bytes);

// Judges what has fallen due on the socket. Comes before each event on it.
void JudgeDeadlines(const Context& context, uint32_t socket);

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PACKETS_H_
