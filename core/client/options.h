// The settings of an MQTT client. It copies them, text included, when it is built.

#ifndef DEJANET_CORE_CLIENT_OPTIONS_H_
#define DEJANET_CORE_CLIENT_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "dejanet/core/base/time.h"
#include "dejanet/core/client/backoff.h"
#include "dejanet/core/mqtt/outbound_window.h"
#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

struct ClientOptions {
  std::string_view host = "localhost";
  uint16_t port = 1883;
  // If empty, an MQTT 5 server assigns one, which the client then keeps.
  std::string_view client_id;
  Version version = Version::k5;
  bool clean_start = true;
  // MQTT 5: how long the server keeps the session while the client is away. The default is as in
  // 3.1.1: not at all with clean_start, and otherwise for ever. If it is above zero, clean_start
  // applies to the first connection only.
  std::optional<std::chrono::seconds> session_expiry;
  // Zero turns it off. An MQTT 5 server may set another.
  std::chrono::seconds keepalive{60};
  std::optional<std::string_view> username;
  std::optional<std::string_view> password;
  std::optional<Will> will;
  // MQTT 5, for CONNECT: User Property, Request Response Information, Request Problem Information.
  Properties properties;

  // The outbound window and the queue behind it.
  WindowLimits window;
  // MQTT 5: the inbound window. Zero is read as 65535.
  uint16_t receive_maximum = 20;
  // The largest packet that it accepts, which an MQTT 5 server is told.
  uint32_t max_packet_size = kMaxPacketSize;
  uint32_t max_subscriptions = 10'000;

  BackoffOptions backoff;
  // From the start of an attempt to its CONNACK.
  Duration connect_timeout = std::chrono::seconds(30);
  // How long the server may stay silent after a PINGREQ.
  Duration ping_timeout = std::chrono::seconds(20);
  // Whether DISCONNECT 0x8E ends the retries. By default it does not, because the usurper may be
  // the client's own earlier attempt, arriving late.
  bool stop_on_takeover = false;

  // Each QoS 1 or 2 message stays with the server until the application calls Acknowledge().
  bool acknowledge_by_hand = false;
  // MQTT 5: how many topic aliases the server may set, and how many the client sets at most.
  uint16_t inbound_topic_aliases = 0;
  uint16_t outbound_topic_aliases = 0;
};

struct PublishOptions {
  Qos qos = Qos::kAtMostOnce;
  bool retain = false;
  // It is dropped, and reported, if it is still unsent after this long. MQTT 5 passes the rest of
  // the time on.
  Duration expiry = kForever;
  // MQTT 5: any but Message Expiry Interval and Topic Alias.
  Properties properties;
  // Comes back with the message's outcome.
  uint64_t tag = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_OPTIONS_H_
