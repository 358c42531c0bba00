// A broker's settings, named as in mosquitto.conf. Write them in code or apply them as text:
//
//   BrokerSettings settings{.max_inflight_messages = 2,
//                           .listeners = {{.port = 1883, .max_conn = {.rate = {10, 1s}}}}};
//   absl::Status status = ApplyOption(settings, "max_conn_burst", "20/1m");

#ifndef DEJANET_CORE_BROKER_SETTINGS_H_
#define DEJANET_CORE_BROKER_SETTINGS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/core/broker/access_control.h"
#include "dejanet/core/limiter/options.h"

namespace dejanet::mqtt {

inline constexpr char kLoopback[] = "127.0.0.1";
inline constexpr int64_t kDefaultMemoryLimit = int64_t{1} << 30;

enum class ListenerProtocol : uint8_t { kMqtt, kWebSockets };

struct ListenerSettings {
  uint16_t port = 1883;
  std::string host = kLoopback;  // A local address, or empty for all of them.
  std::string zone = "default";

  LimiterOptions max_conn;  // New connections, shared by the listener.
  // Each connection has these to itself.
  LimiterOptions messages;
  LimiterOptions bytes;
  LimiterOptions subscribes;
  LimiterOptions delivery_messages;
  LimiterOptions delivery_bytes;

  int max_connections = 0;  // At one time.
  int max_qos = 2;

  // The broker's owner provides these layers, in BrokerListener::StackLayers().
  ListenerProtocol protocol = ListenerProtocol::kMqtt;
  std::string certfile;
  std::string keyfile;
  std::string cafile;  // Who may sign the clients' certificates.
  bool require_certificate = false;

  // Made to hold options that came before any `listener` or `port`, the first of which adopts it.
  bool provisional = false;

  bool uses_tls() const { return !certfile.empty(); }
  bool operator==(const ListenerSettings&) const = default;
};

// Limits shared by all connections of the listeners in a zone. A zone not listed has none.
struct ZoneSettings {
  std::string name = "default";
  LimiterOptions max_conn;
  LimiterOptions messages;
  LimiterOptions bytes;

  bool operator==(const ZoneSettings&) const = default;
};

// For each number, zero means no limit.
struct BrokerSettings {
  int max_inflight_messages = 20;
  int max_inflight_bytes = 0;
  int max_queued_messages = 1000;
  int max_queued_bytes = 0;
  bool queue_qos0_messages = false;
  int max_packet_size = 16 << 20;
  int message_size_limit = 0;  // Of a payload.
  bool retain_available = true;
  int connect_timeout = 30;  // Seconds from accepting a connection to its whole CONNECT.
  int max_keepalive = 0;     // Seconds.
  int max_topic_alias = 10;  // For each connection's incoming aliases. Here zero means none.
  int max_sessions = 1'000'000;
  int max_subscriptions = 100'000;  // Of one session.
  int max_retained_messages = 1'000'000;
  int max_retained_bytes = 1 << 30;
  // The memory for one session's messages, and as much again for its subscriptions.
  int max_client_bytes = 128 << 20;
  std::optional<int64_t> memory_limit;  // For all clients together; kDefaultMemoryLimit if unset.

  // Keeps sessions and retained messages in the port's storage, under JournalNameOf().
  bool persistence = false;
  std::string persistence_location;
  std::string persistence_file = "dejanet.journal";

  std::optional<bool> allow_anonymous;  // See AllowsAnonymous().
  // The broker reads no files. If either is named, its owner must load them into `access`.
  std::string password_file;
  std::string acl_file;
  std::shared_ptr<const AccessControl> access;
  // A retained message is withheld while its publisher may not publish to its topic.
  bool check_retain_source = true;

  std::vector<ListenerSettings> listeners;  // None means port 1883 on loopback.
  std::vector<ZoneSettings> zones;

  bool operator==(const BrokerSettings&) const = default;
};

// Applies one option, or changes nothing and names the cause: kNotFound for an unknown name,
// kInvalidArgument for anything else, such as a Mosquitto security option that is not enforced.
//
//   max_queued_messages 100            a field of BrokerSettings
//   listener 8883 127.0.0.1            adds a listener; without an address, on all of them
//   zone devices                       these three are for the latest listener
//   protocol websockets
//   max_conn_rate 10/s
//   listener.1883.bytes_burst 1mb/m    for the listeners on that port
//   zone.devices.messages_rate 500/s   for a zone, which this adds if need be
absl::Status ApplyOption(BrokerSettings& settings, std::string_view name, std::string_view value);

// Every name that ApplyOption() knows, for the listeners and zones of `settings`.
std::vector<std::string> OptionNames(const BrokerSettings& settings = {});

struct Option {
  std::string name;
  std::string value;
};

// Options that, applied in order to the defaults, give `settings`.
std::vector<Option> ToOptions(const BrokerSettings& settings);

// Checks finished settings: each value, and that they fit together.
absl::Status Validate(const BrokerSettings& settings);

// `allow_anonymous`, or if that is unset, whether all listeners are on loopback and there is no
// `password_file`.
bool AllowsAnonymous(const BrokerSettings& settings);

// `persistence_file` in `persistence_location`.
std::string JournalNameOf(const BrokerSettings& settings);

// The listeners that a broker with these settings starts.
std::vector<ListenerSettings> ListenersOf(const BrokerSettings& settings);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SETTINGS_H_
