// Judges how a broker ends a session's old connection when a new one takes the session over.

#ifndef DEJANET_MODEL_MONITORS_MQTT_TAKEOVER_H_
#define DEJANET_MODEL_MONITORS_MQTT_TAKEOVER_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class TakeoverCheck {
 public:
  class PerSocket {
   public:
    void Encode(StateEncoder& out) const { out.Add(displaced_); }

   private:
    friend class EncodingTest;
    friend TakeoverCheck;
    bool displaced_ = false;  // It was accepted, and then another CONNECT named its session.
  };

  // An accepted connection has been displaced, and the broker has yet to accept the new one.
  bool pending() const { return phase_ == Phase::kOldOpen; }

  // A CONNECT has been read. `old` was the session's current connection.
  void Displace(const Link& old, bool clean_start);
  // Follows for every CONNECT, whether or not it displaced a connection.
  void ConnectRead(const Link& broker, bool may_end_session);
  void ConnectAccepted(const Link& broker, bool session_present);
  // `by_choice`: the broker had met neither the stream's end nor an error.
  void SocketClosed(const Link& broker, bool by_choice);

  void Encode(StateEncoder& out) const { out.Add(phase_, old_socket_ + 1); }

 private:
  friend class EncodingTest;

  // The new CONNECT may yet be refused, so a silent close is a finding only once it is accepted.
  //
  //   any                -> kOldOpen            an accepted connection is displaced
  //   kOldOpen           -> kOldClosedSilently  the broker closes it and gives no reason
  //   kOldOpen           -> kIdle               it closes otherwise, or the new one is accepted
  //   kOldClosedSilently -> kIdle               the new one is accepted, or another CONNECT comes
  enum class Phase : uint8_t { kIdle, kOldOpen, kOldClosedSilently };

  void MoveTo(Phase phase, uint32_t old_socket = kNone);

  Phase phase_ = Phase::kIdle;
  uint32_t old_socket_ = kNone;  // In kOldOpen.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_TAKEOVER_H_
