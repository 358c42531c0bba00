// What a broker tells its owner, beside what it sends to its clients.

#ifndef DEJANET_CORE_BROKER_REPORTS_H_
#define DEJANET_CORE_BROKER_REPORTS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {

enum class LogLevel : uint8_t { kInfo, kWarning };

enum class DropCause : uint8_t {
  kQueueFull,
  kExpired,
  kTooLarge,  // For the client's Maximum Packet Size.
  kSessionEnded,
  kNotAuthorized,  // The rules changed while it waited.
  kOutOfMemory,    // The client has used its share.
};

// Views last until the call returns. No method may call back into the broker.
class BrokerReports {
 public:
  // One line of printable ASCII: a peer's text in it is quoted and escaped.
  virtual void OnLog(LogLevel /*level*/, std::string_view /*line*/) {}
  // A message for this client has been given up. QoS 0 that finds it offline is not reported.
  virtual void OnDropped(std::string_view /*client_id*/, const Outgoing& /*outgoing*/,
                         DropCause /*cause*/) {}

 protected:
  ~BrokerReports() = default;
};

struct BrokerStats {
  // At present.
  size_t connections = 0;
  size_t sessions = 0;
  size_t subscriptions = 0;
  size_t retained = 0;
  // Since the start.
  uint64_t connections_accepted = 0;
  uint64_t connections_refused = 0;  // By `max_conn` or `max_connections`.
  uint64_t messages_received = 0;
  uint64_t messages_refused = 0;  // With reason 0x97.
  uint64_t messages_sent = 0;     // Resends included.
  uint64_t messages_dropped = 0;
  uint64_t read_pauses = 0;  // For a limiter.
};

// How full a broker's queues and shared limiters are.
struct BrokerLevels {
  size_t queued_messages = 0;
  size_t bytes = 0;  // Of its sessions, subscriptions and other tables, without their messages.
  std::vector<std::pair<std::string, uint64_t>> tokens;
};

// What a broker has yet to do for its connected clients.
struct BrokerBacklog {
  size_t messages = 0;  // Queued or unacknowledged, and one more while a commit is awaited.
  size_t paused_connections = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_REPORTS_H_
