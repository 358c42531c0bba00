// Judges how one connection begins and ends: the handshake, what may follow a DISCONNECT, and a
// party's duty to close.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PROTOCOL_H_
#define DEJANET_MODEL_MONITORS_MQTT_PROTOCOL_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class ProtocolCheck {
 public:
  // Why the party has to close the connection. The first reason stands.
  enum class Duty : uint8_t {
    kNone,
    kSaidGoodbye,
    kViolation,
    kBadTopic,      // A violation that a broker may instead refuse in its acknowledgement.
    kFalseSession,  // A client has read Session Present after a clean start.
    kFlaggedAuth,   // A client has read an AUTH with a reserved flag set.
    kTakeover,
    kWillPublished,
  };

  bool has_connack() const { return handshake_ != Handshake::kPending; }
  bool accepted() const { return handshake_ == Handshake::kAccepted; }
  bool said_goodbye() const { return goodbye_ != Goodbye::kNone; }
  bool gave_error() const { return goodbye_ == Goodbye::kWithError; }
  bool heard_goodbye() const { return heard_goodbye_; }
  // The peer has said that it does not want the party back.
  bool dismissed() const { return dismissed_; }
  // The peer has broken the protocol, whether or not the party has to close for that.
  bool wronged() const { return wronged_; }
  Duty duty() const { return duty_; }
  bool must_close() const { return duty_ != Duty::kNone; }
  // Either end has given the connection up, or has to.
  bool ending() const { return must_close() || heard_goodbye_; }
  // The party wrote a normal DISCONNECT less than `interval` ago.
  bool LeftWithin(Duration interval, Time now) const;

  void ConnectSeen(const mqtt::Connect& connect);
  void ConnackRead(bool accepted);
  void DisconnectRead(const Link& link, mqtt::Reason reason);
  // Both come before the other families see the packet.
  void PacketRead(const Link& link, mqtt::PacketType type) {
    if (!has_connack() || type == mqtt::PacketType::kAuth) CheckHandshake(link, type);
  }
  void PacketWritten(const Context& context, const Socket& socket, const mqtt::Packet& packet);

  // The peer broke the protocol. `cause` is a literal.
  void ViolationRead(const Context& context, const Socket& socket, const char* cause,
                     Duty duty = Duty::kViolation);
  // MQTT 5 demands a client's close for these two alone.
  void FalseSessionRead(const Link& client);
  void FaultyHeaderRead(const Context& client, const Socket& socket, uint8_t first_byte);
  void MustClose(Time now, Duty duty);
  // A takeover explains a will that was published while this connection was open.
  void TakenOver(Time now);
  // The party has had no chance to close so far.
  void Postpone(Time now) {
    if (duty_since_ != kNever) duty_since_ = now;
  }

  void JudgeDuty(const Context& context, const Socket& socket);
  void JudgeRequests(const Link& broker) const;

  void Encode(StateEncoder& out, const Party& party) const;

 private:
  friend class EncodingTest;

  // kPending -> kRefused or kAccepted. A faulty broker may also accept after it has refused.
  enum class Handshake : uint8_t { kPending, kRefused, kAccepted };
  // What the party has written to end the connection: a DISCONNECT, or a refusing CONNACK.
  enum class Goodbye : uint8_t { kNone, kNormal, kWithError };

  void CheckHandshake(const Link& link, mqtt::PacketType type);
  void JudgeSequence(const Context& context, const Socket& socket, mqtt::PacketType type) const;
  void JudgeAuthentication(const Context& context, const Socket& socket,
                           const mqtt::Packet& packet) const;
  void SayGoodbye(Time now, mqtt::Reason reason);

  Handshake handshake_ = Handshake::kPending;
  Goodbye goodbye_ = Goodbye::kNone;
  Duty duty_ = Duty::kNone;
  bool heard_goodbye_ = false;
  bool dismissed_ = false;
  bool wronged_ = false;
  uint32_t method_ = 0;  // A fingerprint of the CONNECT's Authentication Method, if it has one.
  Time duty_since_{};    // kNever once the failure to close has been reported.
  const char* violation_ = "";  // For the finding's text.
};

// Judges `disconnect-lost` for one client. The loss shows only after the socket has closed.
class DisconnectCheck {
 public:
  // The socket has lost nothing, or its number is in use again.
  void Forget(uint32_t socket) {
    if (closed_at_once_ == socket) closed_at_once_ = kNone;
  }
  // The client closes, having met neither the stream's end nor an error.
  void ClosedByChoice(const Context& client, uint32_t socket);
  void OutputDiscarded(const Context& client, uint32_t socket, uint64_t count) const;

  void Encode(StateEncoder& out) const { out.Add(closed_at_once_ + 1); }

 private:
  friend class EncodingTest;

  // The last socket closed straight after a normal DISCONNECT.
  uint32_t closed_at_once_ = kNone;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PROTOCOL_H_
