// What a party promises. The monitors hold it to the MQTT standard and to this, and to no more:
// loss that the promise allows is no finding. The defaults suit any correct broker or client.

#ifndef DEJANET_MODEL_MONITORS_PROMISE_H_
#define DEJANET_MODEL_MONITORS_PROMISE_H_

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "dejanet/core/base/time.h"

namespace dejanet {

enum class Conduct : uint8_t {
  kUnjudged,  // May do anything, as a scripted peer does.
  kStandard,  // Follows the MQTT standard.
  kDejanet,   // Also makes every Promise, as dejanet's own broker and client do.
};

// What any party may promise beyond the standard. Each turns rules on, or rules out an innocent
// reading of the wire. docs/promises.md says which.
enum class Promise : uint8_t {
  kPreciseTimers,            // Its timers are off by its slack at most, and not a second more.
  kStrictParsing,            // It closes at a packet's first fault, and acts on nothing after.
  kKeepsHealthyConnections,  // It gives a connection up no sooner than its timeouts say.
  kExactWindow,              // It advertises, enforces and keeps to the limits in `window`.
  kFillsWindow,              // It sends as soon as its window has room.
  kOrderlyResends,           // It resends only as a session resumes, and all in the first order.
  kOrderlyTakeover,          // It acts on an old connection no more once a new one has begun.
  kActsOnReceipt,            // It has routed, stored or delivered a message by its first answer.
  kRefusesOnlyAtLimits,      // It refuses a message only at a rate limit or a full retained store.
  kReportsDrops,             // It reports each message that it gives up.
  kNoHiddenStore,            // Nothing outlives its process but what `durability` says.
  kRateLimits,               // A broker keeps to the limits that it reports.
  kBackoff,                  // A client keeps to `backoff` and `connect_timeout`.
  kPingsEveryInterval,       // A client pings though the last is unanswered, or it has just woken.
  kObeysConnackAtOnce,       // A client writes nothing that the CONNACK it has read forbids.
  kVerifiesCertificates,     // A client refuses a server whose certificate does not hold.
  kEnforcesLimits,           // A broker lets no CONNECT pass its limits on keepalive and payloads.
  kCount,
};

// A set: `{Promise::kExactWindow, Promise::kFillsWindow}`.
class Promises {
 public:
  constexpr Promises() = default;
  constexpr Promises(std::initializer_list<Promise> promises) {
    for (const Promise promise : promises) Add(promise);
  }
  static constexpr Promises All() {
    Promises all;
    all.bits_ = BitOf(Promise::kCount) - 1;
    return all;
  }

  constexpr bool Has(Promise promise) const { return (bits_ & BitOf(promise)) != 0; }
  constexpr void Add(Promise promise) { bits_ |= BitOf(promise); }
  constexpr uint32_t bits() const { return bits_; }

 private:
  static constexpr uint32_t BitOf(Promise promise) { return 1U << static_cast<uint8_t>(promise); }

  uint32_t bits_ = 0;
};

// Whether sessions and their messages outlive the process.
enum class Durability : uint8_t { kNone, kOnCleanStop, kBeforeAcknowledging };

// In all of these, zero means unlimited.
struct WindowPromise {
  uint32_t max_inflight_messages = 0;  // In each direction.
  uint64_t max_inflight_bytes = 0;
  uint32_t max_queued_messages = 0;  // Any broker may drop messages from a backlog this long.
  uint64_t max_queued_bytes = 0;
  bool drops_beyond_receive_maximum = false;  // It queues no more than a client takes at once.

  bool operator==(const WindowPromise&) const = default;
};

struct BackoffPromise {
  Duration base = std::chrono::seconds(1);
  Duration max = std::chrono::seconds(1);  // Zero means no cap.
  bool quadratic = false;
  // Jitter may move a wait by this many percent of the curve's value, but never above the cap.
  uint32_t jitter_below_percent = 0;
  uint32_t jitter_above_percent = 0;
  // How much shorter than it is a wait may look. A port's clock may tick in milliseconds, and a
  // modem closes a socket some time after its firmware has begun to wait.
  Duration blur = std::chrono::milliseconds(1);
  bool doubling = false;  // In place of linear or quadratic.
};

// `tokens` every `period`, and a reserve of `burst` every `burst_period`. No tokens, no limit.
struct RatePromise {
  uint64_t tokens = 0;
  Duration period = std::chrono::seconds(1);
  uint64_t burst = 0;
  Duration burst_period = std::chrono::seconds(1);

  bool operator==(const RatePromise&) const = default;
};

// The limits that bear on one listener of a broker.
struct LimitsPromise {
  uint32_t zone = 0;  // Listeners with the same small number share the three zone limits.
  RatePromise zone_max_conn;
  RatePromise zone_messages;
  RatePromise zone_bytes;
  RatePromise listener_max_conn;
  RatePromise connection_messages;
  RatePromise connection_bytes;
  uint32_t max_connections = 0;  // It may turn away more than these at one time.
  bool limits_delivery = false;  // Outbound messages may wait for tokens.
};

// Topics that a broker's access control closes to a user, for reading and writing alike.
struct Denial {
  std::string filter;
  std::string user;  // Empty for every client.
};

struct BrokerPromise {
  Conduct conduct = Conduct::kStandard;
  Promises promises;
  Durability durability = Durability::kNone;
  WindowPromise window;
  Duration max_session_expiry = kForever;    // It may forget any session offline for this long.
  Duration slack = std::chrono::seconds(1);  // How late or early it may act, by its own clock.
  uint32_t max_payload_size = 0;      // It may discard a larger QoS 0 message. Zero means no limit.
  Duration max_keepalive = kForever;  // It may refuse a longer one in MQTT 3.1.1.
  std::vector<Denial> denied;
  // Filters of the topics that it publishes on by itself, as any broker may on those with a $.
  std::vector<std::string> own_topics;
  Duration connect_timeout = kForever;  // It closes a connection with no CONNECT after this long.
};

struct ClientPromise {
  Conduct conduct = Conduct::kStandard;
  Promises promises;
  Durability durability = Durability::kNone;
  WindowPromise window;
  BackoffPromise backoff;
  Duration ping_timeout = kForever;  // It closes a connection this silent after a PINGREQ.
  Duration connect_timeout{};        // It does not abandon a connect any sooner.
  // It reports all that its application sees, as it happens. If not, it is judged on what it does
  // report, and an acceptance may come after the message's bytes.
  bool reports_application_events = true;
  bool acknowledges_by_hand = false;  // Its application may withhold acknowledgements.
  Duration slack = std::chrono::seconds(1);
  bool resends = true;  // If not, it leaves that to its application once a connection has ended.
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_PROMISE_H_
