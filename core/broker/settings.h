// A broker's settings, named as in mosquitto.conf. Write them in code or apply them as text:
//
//   BrokerSettings settings{.max_inflight_messages = 2,
//                           .listeners = {{.port = 1883, .max_conn = {.rate = {10, 1s}}}}};
//   absl::Status status = ApplyOption(settings, "max_conn_burst", "20/1m");

#ifndef DEJANET_CORE_BROKER_SETTINGS_H_
#define DEJANET_CORE_BROKER_SETTINGS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/limiter/options.h"

namespace dejanet::mqtt {

struct ListenerSettings {
  uint16_t port = 1883;
  std::string host;  // A local address, or empty for all of them.
  std::string zone = "default";

  LimiterOptions max_conn;  // New connections, shared by the listener.
  // Each connection has these to itself.
  LimiterOptions messages;
  LimiterOptions bytes;
  LimiterOptions subscribes;
  LimiterOptions delivery_messages;
  LimiterOptions delivery_bytes;

  // Made to hold options that came before any `listener` or `port`, the first of which adopts it.
  bool provisional = false;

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
  bool retain_available = true;
  int connect_timeout = 30;  // Seconds from accepting a connection to its whole CONNECT.

  std::vector<ListenerSettings> listeners;  // None means one with the defaults.
  std::vector<ZoneSettings> zones;

  bool operator==(const BrokerSettings&) const = default;
};

// Applies one option, or changes nothing and names the cause: kNotFound for an unknown name,
// kInvalidArgument for anything else.
//
//   max_queued_messages 100            a field of BrokerSettings
//   listener 8883 127.0.0.1            adds a listener; the address is optional
//   zone devices                       these two are for the latest listener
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

// Checks settings that were written in code.
absl::Status Validate(const BrokerSettings& settings);

// The listeners that a broker with these settings starts.
std::vector<ListenerSettings> ListenersOf(const BrokerSettings& settings);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SETTINGS_H_
