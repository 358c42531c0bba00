// How a window tells of each change that must outlive a crash. A window keeps no pointer to a log,
// so it stays a plain value: each method that changes it takes one, or null.

#ifndef DEJANET_CORE_MQTT_WINDOW_LOG_H_
#define DEJANET_CORE_MQTT_WINDOW_LOG_H_

#include <cstdint>

namespace dejanet::mqtt {

struct Outgoing;

// The values are record types in the journal. Each change concerns a packet identifier, except
// kDropped.
enum class WindowChange : uint8_t {
  kSent = 3,   // If no message has the identifier, the oldest in the queue takes it.
  kRenewed,    // The peer lost the session, so the message will be sent without DUP.
  kReleased,   // PUBREC has arrived.
  kDone,       // The identifier is free again.
  kRetired,    // The message is gone, but the peer may still hold its identifier.
  kDropped,    // From the queue, where this many QoS 1 and 2 messages were ahead of it.
  kHeld,       // Inbound: a QoS 2 message was accepted.
  kForgotten,  // Inbound: its exchange has ended.
};

// QoS 0 messages are never logged.
class WindowLog {
 public:
  virtual void OnQueued(const Outgoing& outgoing) = 0;
  virtual void OnChange(WindowChange change, uint32_t number) = 0;
  // In place of OnChange() for kHeld. The digest is zero if there is none.
  virtual void OnHeld(uint32_t packet_id, uint32_t digest) = 0;

 protected:
  ~WindowLog() = default;
};

inline void Tell(WindowLog* log, WindowChange change, uint32_t number) {
  if (log != nullptr) log->OnChange(change, number);
}

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_WINDOW_LOG_H_
