// Judges flow control on one connection: the window of unacknowledged messages in each direction,
// and that a sender with room in its window uses it.

#ifndef DEJANET_MODEL_MONITORS_MQTT_QUOTA_H_
#define DEJANET_MODEL_MONITORS_MQTT_QUOTA_H_

#include <algorithm>
#include <cstdint>

#include "dejanet/core/base/check.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class QuotaCheck {
 public:
  static constexpr uint32_t kLargestWindow = 65535;

  // The room that one exchange takes in the window.
  struct Slot {
    uint32_t bytes;
    bool uncertain;  // The party may not be counting it.
  };

  // `properties` are of a CONNECT or a successful CONNACK.
  void PeerWindowRead(const Link& link, mqtt::Properties properties);
  void OwnWindowWritten(const Link& link, mqtt::Properties properties);

  // Sending.

  uint32_t in_flight() const { return in_flight_; }
  bool window_known() const { return window_known_; }
  uint32_t SendingWindow(const Party& party) const;
  bool SurelyHasRoom(const Link& link) const;

  // There is no telling any more how the party counts its window.
  void ForgetWindow() { window_known_ = false; }
  // A QoS 1 or 2 PUBLISH, before it takes its slot.
  void PublishWritten(const Link& link, uint16_t id);
  // An acknowledgement of MQTT 5 that ends an exchange, whether or not there was one.
  void Refund() { --quota_used_; }
  void Take(Slot slot) {
    ++in_flight_;
    uncertain_in_flight_ += slot.uncertain;
    bytes_in_flight_ += slot.uncertain ? 0 : slot.bytes;
  }
  void Free(Slot slot) {
    DEJANET_CHECK(slot.uncertain ? uncertain_in_flight_ > 0 : in_flight_ > uncertain_in_flight_);
    --in_flight_;
    uncertain_in_flight_ -= slot.uncertain;
    bytes_in_flight_ -= slot.uncertain ? 0 : slot.bytes;
  }

  // A sender is idle while it has both room and a backlog.
  bool idle() const { return idle_since_ != kNever; }
  void EndIdleness() { idle_since_ = kNever; }
  void UpdateIdleness(const Link& link);
  void JudgeIdleness(const Link& link);

  // A broker may hold back no answer to a request or a ping because its window is full.
  bool full() const { return in_flight_ >= peer_window_; }
  bool holds_answer() const { return answer_held_since_ != kNever; }
  void UpdateHeldAnswer(const Link& link);
  void JudgeHeldAnswer(const Link& link);

  // Receiving.

  bool peer_may_have_overrun() const { return most_received_ > own_window_; }
  void NoteUnfinished(uint32_t exchanges) { most_received_ = std::max(most_received_, exchanges); }
  // The party has written a PUBREC that accepts a message.
  void JudgeInboundWindow(const Link& link) const;
  // The party has written DISCONNECT 0x93.
  void JudgeRefusal(const Link& link) const;

  void Encode(StateEncoder& out, const Party& party) const;

 private:
  friend class EncodingTest;

  bool IsIdle(const Link& link) const;
  bool HoldsAnswer(const Link& link) const;

  uint32_t peer_window_ = kLargestWindow;
  int32_t quota_used_ = 0;  // The bare counter of MQTT 5 section 4.9.
  // These three are sums over the sender's flights, and so are not encoded.
  uint32_t in_flight_ = 0;
  uint32_t uncertain_in_flight_ = 0;
  uint64_t bytes_in_flight_ = 0;  // Of those that are certain.
  Time idle_since_ = kNever;
  Time answer_held_since_ = kNever;
  uint32_t own_window_ = kLargestWindow;
  uint32_t most_received_ = 0;  // Unfinished exchanges at once.
  bool window_known_ = true;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_QUOTA_H_
