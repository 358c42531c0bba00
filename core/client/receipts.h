// The QoS 1 and 2 messages that an application acknowledges by hand. It may do so in any order, and
// late; the packets still go out in order of arrival (MQTT-4.6.0-2, MQTT-4.6.0-3).

#ifndef DEJANET_CORE_CLIENT_RECEIPTS_H_
#define DEJANET_CORE_CLIENT_RECEIPTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/deque.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/id_set.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {

class Receipts {
 public:
  struct Receipt {
    uint16_t packet_id = 0;
    Qos qos = Qos::kAtMostOnce;  // Falls to this when no exchange depends on it any more.
    bool acknowledged = false;
  };

  explicit Receipts(Allocator& allocator) : receipts_(allocator), open_qos2_(allocator) {}

  // How many of this connection's packets await their answer.
  size_t unanswered() const { return receipts_.size() - earlier_; }
  // Whether the application has a QoS 2 message of this identifier, and has yet to acknowledge it.
  bool IsOpen(uint16_t packet_id) const { return open_qos2_.Contains(packet_id); }
  bool any_open() const { return !open_qos2_.empty(); }

  // False if there is no memory.
  [[nodiscard]] bool Add(const Receipt& receipt);
  // An open message has come again, and is answered in its new place.
  void Renew(uint16_t packet_id);
  // The oldest with this identifier that is not acknowledged, or null.
  const Receipt* Find(uint16_t packet_id) const;
  // Find() must have found it.
  void Acknowledge(uint16_t packet_id);
  // The next to be answered on this connection.
  std::optional<Receipt> TakeAnswer();

  // What the application still has can be acknowledged later, without a packet.
  void OnDisconnected();
  // The session that an open message came in has ended; by default, that of them all.
  void Orphan(uint16_t packet_id = 0);

  void Encode(StateEncoder& out) const;

 private:
  size_t IndexOf(uint16_t packet_id, bool only_qos2) const;

  Deque<Receipt> receipts_;
  IdSet open_qos2_;
  uint32_t earlier_ = 0;  // So many at the front came on earlier connections.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_RECEIPTS_H_
