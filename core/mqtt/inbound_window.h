// The receiving half of a session, for client and broker alike: the QoS 2 identifiers that await
// PUBREL, and how much of the advertised Receive Maximum the peer has used.
//
//   switch (window.Admit(publish.qos, publish.packet_id)) {
//     case InboundWindow::Verdict::kNew:     // Deliver it, then acknowledge it.
//     case InboundWindow::Verdict::kRepeat:  // Only send PUBREC again.
//     ...

#ifndef DEJANET_CORE_MQTT_INBOUND_WINDOW_H_
#define DEJANET_CORE_MQTT_INBOUND_WINDOW_H_

#include <cstddef>
#include <cstdint>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/id_set.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/core/mqtt/window_log.h"

namespace dejanet::mqtt {

class InboundWindow {
 public:
  // After kOverrun (DISCONNECT 0x93) or kOutOfMemory nothing has changed.
  enum class Verdict : uint8_t { kNew, kRepeat, kOverrun, kOutOfMemory };

  explicit InboundWindow(Allocator& allocator) : held_(allocator) {}

  // A connection begins, with the window that it advertised. Zero is unlimited, as it must be for
  // 3.1.1, whose peers cannot be told. Held identifiers survive; they take no slot, since a
  // sender's quota starts afresh on each connection (MQTT 5 section 4.9).
  void Resume(uint16_t window) {
    window_ = window;
    used_ = 0;
  }
  // The session has ended.
  void Clear(WindowLog* log = nullptr) {
    held_.ForEach([&](uint32_t id) { Tell(log, WindowChange::kForgotten, id); });
    held_.Clear();
    used_ = 0;
  }

  // A new QoS 1 or 2 message takes a slot.
  Verdict Admit(Qos qos, uint16_t packet_id, WindowLog* log = nullptr);
  // For a QoS 2 message that is accepted some time after it came: admit it as QoS 1, and call this
  // in place of OnPubackSent(). False if there is no memory.
  [[nodiscard]] bool Hold(uint16_t packet_id, WindowLog* log = nullptr);
  // Frees the slot of a QoS 1 message.
  void OnPubackSent() { used_ -= used_ > 0 ? 1 : 0; }
  // Ends a QoS 2 exchange, on sending PUBCOMP or a failed PUBREC. False if the id is unknown.
  bool Release(uint16_t packet_id, WindowLog* log = nullptr);

  // A client cannot be sure which session an identifier is from, so it keeps a digest of each QoS 2
  // message, from before Admit() until Release(). Zero is none. False if there is no memory.
  [[nodiscard]] bool SetDigest(uint16_t packet_id, uint32_t digest) {
    return held_.SetNumber(packet_id, digest);
  }
  uint32_t DigestOf(uint16_t packet_id) const { return held_.NumberOf(packet_id); }

  // Logs what would rebuild it from nothing, and replays a log.
  void Save(WindowLog& log) const;
  Error Restore(WindowChange change, uint32_t packet_id, uint32_t digest);

  bool Holds(uint16_t packet_id) const { return held_.Contains(packet_id); }
  size_t used() const { return used_; }
  // Whether no QoS 2 exchange is open.
  bool empty() const { return held_.empty(); }

  void Encode(StateEncoder& out) const;

 private:
  IdSet held_;
  uint32_t used_ = 0;
  uint16_t window_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_INBOUND_WINDOW_H_
