// Judges when one broker publishes wills. A will is armed by its CONNECT, may wait out a delay once
// its socket has closed, and ends by being published or discarded.

#ifndef DEJANET_MODEL_MONITORS_MQTT_WILLS_H_
#define DEJANET_MODEL_MONITORS_MQTT_WILLS_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/delivery.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/ledger.h"
#include "dejanet/model/monitors/mqtt/occasions.h"

namespace dejanet::shadow {

class WillCheck {
 public:
  // Holds a will or none: a socket's while it is open, and a session's during the delay.
  class Slot {
    friend WillCheck;
    uint32_t will_ = kNone;
  };

  // No will has ever been armed.
  bool empty() const { return groups_.size() == 0; }
  // Some will has had this topic and payload.
  bool Knows(uint64_t key) const { return groups_.Find(key) != nullptr; }
  // A will with this topic and payload has lost its connection, and may be published by now.
  bool MayBeDue(const Context& broker, uint64_t key) const;
  // So many may be in a session's queue with no entry in its outbox.
  uint64_t unlisted() const { return uint64_t{live_} + untracked_; }

  void Arm(const Link& broker, const mqtt::Will& will);
  // The will is never published or, if `unsure`, may or may not be.
  void Discard(const Context& broker, Slot slot, bool unsure = false);
  // Notes the occasion if somebody would see the will.
  void Note(const Context& broker, Slot slot, Occasion occasion) const;
  // Another CONNECT for the will's session has been read, or accepted.
  void ConnectRead(const Context& broker, Slot slot, bool may_end_session);
  void ConnectAccepted(const Context& broker, Slot slot, bool session_present);
  // `by_choice`: the broker had met neither the stream's end nor an error.
  void SocketClosed(const Link& broker, bool by_choice);
  void PublishDue(const Context& broker) {
    if (!delayed_.empty()) PublishDelayed(broker);
  }
  // There is no telling any more when, or whether, the broker publishes the wills that it has.
  void LoseTrack(const Context& broker, bool only_delayed);

  // A subscriber cannot tell a will from an ordinary message that is just like it.
  void PublishRead(uint64_t key) {
    if (Group* group = groups_.Find(key)) group->unrestricted = true;
  }
  // A message that was dropped or repeated may be a will, published before it had to be.
  void MayBePublished(uint64_t key);
  // If not, the PUBLISH needs an entry in the outbox.
  bool AccountsFor(const Link& broker, const mqtt::Publish& publish, uint64_t key);

  void Encode(StateEncoder& out) const;
  void Encode(StateEncoder& out, Slot slot) const;

 private:
  friend class EncodingTest;

  struct Will {
    Message message;
    std::string topic;
    Duration delay{};
    Duration lifetime = kForever;
    uint32_t session = kNone;
    uint32_t socket = kNone;  // While that is open.
    Time earliest = kNever;   // Bounds on its publication, once they are known.
    Time latest = kNever;
    bool retain = false;
    bool empty = false;  // Its payload.
    Origin origin = Origin::kWill;
    bool unsure = false;     // It may have been published or discarded already.
    bool contested = false;  // A new connection may have discarded it.
  };
  // The wills that have one topic and payload.
  struct Group {
    std::vector<uint32_t> live;
    bool unrestricted = false;  // Anyone may be sent such a message from now on.
    bool retained = false;      // One of them had RETAIN set.
    // The rest only chooses between rules, one of which is broken anyway, so it is not encoded.
    bool discarded = false;    // One of them was.
    Time due = kNever;         // The deadline of the latest one that had to be published.
    Time first_copy = kNever;  // When the broker first sent anyone such a message after that.
  };

  static Time EarliestPublication(const Context& broker, const Will& will);
  void CountUntracked(const Context& broker);
  void Remove(const Context& broker, uint32_t index, bool unsure);
  void Publish(const Context& broker, uint32_t index, Time since);
  void PublishDelayed(const Context& broker);
  void PublishEarly(const Link& broker, Group& group, const mqtt::Publish& publish);
  static bool MayBeLate(const Link& broker, const Group& group);
  static void ReportUnwarranted(const Link& broker, const Group& group,
                                const mqtt::Publish& publish);
  bool AccountsFor(const Link& broker, const mqtt::Publish& publish, uint64_t key, Group& group);

  Pool<Will> wills_;
  KeyTable<Group> groups_;                       // By message key.
  std::set<std::pair<Time, uint64_t>> delayed_;  // Their latest times, and session keys.
  uint32_t live_ = 0;
  uint32_t untracked_ = 0;  // Those that may have been published unseen. Stops at the queue limit.
};

// Judges how soon a will that is due goes to one subscriber that has nothing else to wait for.
class WillDeadline {
 public:
  // The will is about to enter the session's outbox.
  void Set(const Context& broker, const Session& session, const Arrival& arrival);
  void PublishWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
    if (due_ != kNever) Judge(broker, publish, key);
  }

  void Encode(StateEncoder& out, const Party& party) const;

 private:
  friend class EncodingTest;

  void Judge(const Link& broker, const mqtt::Publish& publish, uint64_t key);

  uint64_t key_ = 0;
  Time due_ = kNever;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_WILLS_H_
