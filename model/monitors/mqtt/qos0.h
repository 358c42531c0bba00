// Decides which QoS 0 messages a broker owes one session. The standard lets any be lost, but users
// take it for granted that one arrives when nothing stands in its way.

#ifndef DEJANET_MODEL_MONITORS_MQTT_QOS0_H_
#define DEJANET_MODEL_MONITORS_MQTT_QOS0_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/ledger.h"

namespace dejanet::shadow {

class Qos0Check {
 public:
  // The session's client has been connected, and its socket has taken all, from then until now.
  bool ReachableSince(Time since) const { return reachable_since_ <= since; }

  // The publisher's side. No answer shows that the broker has acted on a QoS 0 message, so that is
  // assumed of a healthy connection, and taken back if it then fills or ends.
  static bool ActsOnWhatItReads(const Link& broker);
  static void SocketBlocked(const Link& broker);
  static void SocketClosed(const Link& broker);

  // The subscriber's side.
  void Accepted(const Link& broker, bool session_present);
  // The session's connection has ended, or has fallen behind.
  void Interrupted(Ledger& outbox);
  // Whether a QoS 0 copy that was routed no earlier than `since` has to be sent.
  bool Owe(const Context& broker, const Session& session, const Message& message, Time since);

  // A QoS 1 message that goes out at QoS 0 may do so more than once (MQTT 3.1.1, 3.8.4-6).
  static bool MayRepeat(const Context& broker, const Message& message, mqtt::Qos sent_at);
  bool may_repeat() const { return repeatable_.allocated(); }
  void NoteRepeatable(uint64_t key);
  bool IsRepeatable(uint64_t key) const;

  // Only a will can have been routed some time ago.
  void Encode(StateEncoder& out, const Party& party, bool has_wills) const;

 private:
  friend class EncodingTest;

  Time reachable_since_ = kNever;
  Lazy<Queue<uint64_t>> repeatable_;  // The keys of the latest.
  bool has_owed_ = false;             // If not, Interrupted() has nothing to waive.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_QOS0_H_
