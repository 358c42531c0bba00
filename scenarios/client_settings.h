// What a simulated client is set up with, what it sends, and what it counts.

#ifndef DEJANET_SCENARIOS_CLIENT_SETTINGS_H_
#define DEJANET_SCENARIOS_CLIENT_SETTINGS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/core/client/backoff.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/scenarios/transport.h"

namespace dejanet {

using mqtt::Qos;
using mqtt::Version;

struct AppMessage {
  std::string topic;
  std::string payload;
  Qos qos = Qos::kAtMostOnce;
  bool retain = false;

  bool operator==(const AppMessage&) const = default;
};

struct ClientSettings {
  std::string host;   // By default the fleet's first broker, or else "broker".
  uint16_t port = 0;  // By default that broker's first listener, or else 1883.
  // By default that of its listener. If only this is set, it picks the listener.
  std::optional<MqttTransport> transport;
  std::string client_id;  // By default the node's name.
  Version version = Version::k5;
  bool clean_start = true;
  // MQTT 5 only. By default a session ends with its connection after a clean start, or else never.
  std::optional<std::chrono::seconds> session_expiry;
  std::chrono::seconds keepalive{60};
  uint16_t max_inflight_messages = 20;  // In each direction. In all four, zero means no limit.
  uint32_t max_inflight_bytes = 0;
  uint32_t max_queued_messages = 1000;
  uint32_t max_queued_bytes = 0;
  mqtt::BackoffOptions backoff;
  Duration connect_timeout = std::chrono::seconds(30);
  Duration ping_timeout = std::chrono::seconds(20);
  std::optional<AppMessage> will;
  // Keeps its session in a journal on its disk. Its application commits with it, so a QoS 1 or 2
  // message counts as published or received only once that is durable.
  bool persistence = false;
  bool start = true;          // If not, it waits for Start().
  bool keep_received = true;  // If not, messages are only counted.

  bool empty_client_id = false;  // It leaves its id to the broker.
  std::optional<std::string> username;
  std::optional<std::string> password;
  bool queue_qos0_messages = false;  // While it is offline.
  bool acknowledge_by_hand = false;  // See ClientCommands::Acknowledge(). A Fleet ignores it.
  // MQTT 5 only.
  std::chrono::seconds will_delay{};
  uint32_t max_packet_size = 0;  // Zero means no limit.
  uint16_t topic_aliases = 0;    // In each direction.
  std::string auth_method;       // dejanet's client ignores it.

  bool operator==(const ClientSettings&) const = default;
};

// `name` is its node's.
inline std::string_view ClientIdOf(const ClientSettings& settings, std::string_view name) {
  if (settings.empty_client_id) return "";
  return settings.client_id.empty() ? name : settings.client_id;
}

// A series of messages. Each payload starts with a stamp of its own, such as "sensor#12".
struct Publishing {
  std::string topic;
  std::vector<Qos> qos = {Qos::kAtMostOnce};  // Taken in turn.
  uint64_t count = 1;
  Duration delay{};  // Before the first.
  Duration every{};
  uint32_t size = 0;  // Stamps are padded to this many bytes, and never cut.
  bool retain = false;
  Duration expiry = kForever;  // Each is given up if it has not been passed on by then.
};

// These survive the node's crashes.
struct ClientStats {
  uint64_t attempts = 0;     // To connect.
  uint64_t connections = 0;  // That the broker accepted.
  uint64_t published = 0;    // Calls that the client accepted.
  uint64_t dropped = 0;      // Calls that it refused, and messages that it reported as failed.
  uint64_t received = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_CLIENT_SETTINGS_H_
