// What a connection's layers and handler are told. Views in an event last until the handler
// returns.
//
//   if (const auto* message = std::get_if<event::MqttMessage>(&event)) Use(message->payload);

#ifndef DEJANET_CORE_LOOP_EVENT_H_
#define DEJANET_CORE_LOOP_EVENT_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <variant>

#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/port/port.h"

namespace dejanet {
namespace event {

// The connection is already closing; the handler may call KeepOpen() to overrule that.
struct Failure {
  Error error;
  std::string_view detail;
};
struct Open {};
// Once per poll, for connections that called WantPolls().
struct Poll {
  Time now;
};
struct Resolve {};
struct Connect {};
struct Accept {};
struct TlsHandshake {};
// `count` more bytes are in Connection::received(). Zero comes only from a layer such as TLS, when
// the peer has said that it will send no more.
struct Read {
  size_t count;
};
// `count` bytes have left the send buffer.
struct Write {
  size_t count;
};
struct Datagram {
  Address from;
  std::string_view bytes;
};
// Comes once and last. Unread bytes are still in Connection::received().
struct Close {};
struct Wakeup {
  std::string_view payload;
};
struct WsOpen {};
struct WsMessage {
  std::string_view bytes;
  bool text;
};
struct WsControl {
  uint8_t opcode;
  std::string_view bytes;
};
// A CONNACK arrived.
struct MqttOpen {
  uint8_t reason;
  bool session_present;
};
// Any whole MQTT packet arrived.
struct MqttCommand {
  std::string_view packet;
};
// A PUBLISH arrived.
struct MqttMessage {
  std::string_view topic;
  std::string_view payload;
  uint8_t qos;
  bool retain;
};
struct User {
  uint32_t code;
  std::string_view bytes;
};

}  // namespace event

using Event =
    std::variant<event::Failure, event::Open, event::Poll, event::Resolve, event::Connect,
                 event::Accept, event::TlsHandshake, event::Read, event::Write, event::Datagram,
                 event::Close, event::Wakeup, event::WsOpen, event::WsMessage, event::WsControl,
                 event::MqttOpen, event::MqttCommand, event::MqttMessage, event::User>;

template <class Kind>
constexpr bool Is(const Event& event) {
  return std::holds_alternative<Kind>(event);
}

// "ERROR", "OPEN", "MQTT_MSG" and so on.
inline std::string_view NameOf(const Event& event) {
  static constexpr const char* kNames[] = {
      "ERROR",  "OPEN",      "POLL",     "RESOLVE",  "CONNECT", "ACCEPT",  "TLS_HS",
      "READ",   "WRITE",     "DATAGRAM", "CLOSE",    "WAKEUP",  "WS_OPEN", "WS_MSG",
      "WS_CTL", "MQTT_OPEN", "MQTT_CMD", "MQTT_MSG", "USER"};
  static_assert(std::size(kNames) == std::variant_size_v<Event>);
  return kNames[event.index()];
}

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_EVENT_H_
