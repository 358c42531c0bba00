// What a party promises. The monitors hold it to the MQTT standard and to this, and to no more:
// loss that the promise allows is no finding. The defaults suit any correct broker or client.

#ifndef DEJANET_MODEL_MONITORS_PROMISE_H_
#define DEJANET_MODEL_MONITORS_PROMISE_H_

#include <chrono>
#include <cstdint>

#include "core/base/time.h"

namespace dejanet {

enum class Conduct : uint8_t {
  kUnjudged,  // May do anything, as a scripted peer does.
  kStandard,  // Follows the MQTT standard.
  kDejanet,   // dejanet's own core: the stricter rules apply too, with the settings below.
};

// Whether sessions and their messages outlive the process.
enum class Durability : uint8_t { kNone, kOnCleanStop, kBeforeAcknowledging };

// In all of these, zero means unlimited.
struct WindowPromise {
  uint32_t max_inflight_messages = 0;  // In each direction.
  uint64_t max_inflight_bytes = 0;
  uint32_t max_queued_messages = 0;  // Any broker may drop messages from a backlog this long.
  uint64_t max_queued_bytes = 0;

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

struct BrokerPromise {
  Conduct conduct = Conduct::kStandard;
  Durability durability = Durability::kNone;
  WindowPromise window;
  Duration max_session_expiry = kForever;    // It may forget any session offline for this long.
  Duration slack = std::chrono::seconds(1);  // How late or early it may act, by its own clock.
};

struct ClientPromise {
  Conduct conduct = Conduct::kStandard;
  Durability durability = Durability::kNone;
  WindowPromise window;
  BackoffPromise backoff;
  Duration ping_timeout = kForever;        // It closes a connection this silent after a PINGREQ.
  Duration connect_timeout{};              // It does not abandon a connect any sooner.
  bool keeps_to_backoff = false;           // Whatever its conduct.
  bool reports_application_events = true;  // If not, only its bytes are judged.
  bool acknowledges_by_hand = false;       // Its application may withhold acknowledgements.
  Duration slack = std::chrono::seconds(1);
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_PROMISE_H_
