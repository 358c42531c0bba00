// Judges what is due on one connection because time has passed: a client's pings, and either
// end's timeout.

#ifndef DEJANET_MODEL_MONITORS_MQTT_KEEPALIVE_H_
#define DEJANET_MODEL_MONITORS_MQTT_KEEPALIVE_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class KeepaliveCheck {
 public:
  // The party's clock has jumped, so nothing on this connection is timed any more.
  bool untimed() const { return untimed_; }
  Duration interval() const { return interval_; }
  bool awaits_pingresp() const { return pings_unanswered_ > 0; }
  // If not, JudgeSilence() has nothing to find.
  bool MayBeDue(Time now) const {
    return (interval_ != Duration::zero() && now - active_ > interval_) || pinged_ != kNever;
  }
  // Whether a broker may have given the connection up as silent, now or earlier.
  bool MayHaveTimedOut(const Context& broker) const;
  // Or as idle, by a measure of its own.
  bool MayLookIdle(const Context& broker) const;

  void AwaitConnect(const Context& broker);
  void ConnectSeen(Time now, const mqtt::Connect& connect);
  void Accepted(Time now, const mqtt::Connack& connack);
  // `listening`: the broker acts on what it reads from this socket.
  void BrokerRead(const Context& broker, bool listening);
  void BrokerTookPacket(Time now) { heard_ = now; }
  void ClientRead(Time now) {
    heard_ = now;
    pinged_ = kNever;
  }
  // A client has written, or either party has had no chance to act so far.
  void Postpone(Time now) { active_ = now; }
  void SawSignOfLife(const Context& context);
  void ClockStepped() { untimed_ = true; }

  void PingreqRead() { ++pings_unanswered_; }
  void PingrespRead() { pings_unanswered_ = 0; }
  void PingreqWritten(const Link& client);
  void PingrespWritten() {
    if (pings_unanswered_ > 0) --pings_unanswered_;
  }

  void JudgeConnectTimeout(const Context& broker);
  void JudgeSilence(const Link& link);
  void JudgePingAnswered(const Link& broker) const;
  // The broker has written DISCONNECT 0x8D.
  void JudgeTimeout(const Link& broker) const;
  // The client has closed, having met neither the stream's end nor an error.
  void JudgeClose(const Link& client) const;

  void Encode(StateEncoder& out, const Party& party) const;

 private:
  friend class EncodingTest;

  Duration allowed_silence() const { return interval_ * 3 / 2; }
  void JudgeClient(const Link& client);

  Duration interval_{};   // Zero means no keepalive.
  Time active_{};         // When a broker last read, a client last wrote, or either was hindered.
  Time heard_{};          // When a broker last surely took in a packet, or a client read anything.
  Time pinged_ = kNever;  // A client's first PINGREQ since `heard_`.
  Time connect_due_ = kNever;  // At a broker that has yet to read a CONNECT.
  uint32_t pings_unanswered_ = 0;
  bool untimed_ = false;
  bool may_have_timed_out_ = false;  // Before the broker's last read.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_KEEPALIVE_H_
