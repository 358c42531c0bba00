#include "dejanet/model/monitors/mqtt/protocol.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {

namespace {

using mqtt::PacketType;

// Zero for none.
uint32_t MethodIn(mqtt::Properties properties) {
  const auto method = properties.Text(mqtt::PropertyId::kAuthenticationMethod);
  return method ? static_cast<uint32_t>(Fingerprint(*method)) | 1 : 0;
}

// MQTT-4.13.1-1 binds only a server.
MqttRule RuleOfTolerating(const Context& context, ProtocolCheck::Duty duty) {
  if (duty == ProtocolCheck::Duty::kFalseSession)
    return kViolationTolerated.Citing("MQTT-3.2.2-4", "");
  if (duty == ProtocolCheck::Duty::kFlaggedAuth)
    return kViolationTolerated.Citing("MQTT-3.15.1-1", "");
  const bool only_promised = context.of_client && context.version == mqtt::Version::k5;
  return only_promised ? kViolationTolerated.Uncited() : kViolationTolerated;
}

bool IsRefusal(const mqtt::Packet& packet) {
  if (const auto* puback = std::get_if<mqtt::Puback>(&packet)) return IsFailure(puback->reason);
  if (const auto* pubrec = std::get_if<mqtt::Pubrec>(&packet)) return IsFailure(pubrec->reason);
  const auto* suback = std::get_if<mqtt::Suback>(&packet);
  return suback != nullptr && std::ranges::any_of(suback->reasons, [](char code) {
           return IsFailure(mqtt::Reason{static_cast<uint8_t>(code)});
         });
}

}  // namespace

bool ProtocolCheck::LeftWithin(Duration interval, Time now) const {
  return goodbye_ == Goodbye::kNormal && now < After(duty_since_, interval);
}

void ProtocolCheck::ConnectSeen(const mqtt::Connect& connect) {
  method_ = MethodIn(connect.properties);
}

void ProtocolCheck::ConnackRead(bool accepted) {
  DEJANET_CHECK(handshake_ == Handshake::kPending);
  handshake_ = accepted ? Handshake::kAccepted : Handshake::kRefused;
}

void ProtocolCheck::DisconnectRead(const Link& link, mqtt::Reason reason) {
  using enum mqtt::Reason;
  heard_goodbye_ = true;
  if (link.party.is_broker()) return;
  dismissed_ =
      reason != kServerBusy && reason != kServerShuttingDown && reason != kKeepAliveTimeout;
}

void ProtocolCheck::CheckHandshake(const Link& link, PacketType type) {
  const bool broker = link.party.is_broker();
  if (type == PacketType::kAuth) {
    if (method_ != 0) return;
    ViolationRead(link, link.socket,
                  broker ? "CONNECT did not announce AUTH (MQTT-4.12.0-7)"
                         : "nobody asked for AUTH (MQTT-4.12.0-6)");
  } else if (!broker && type != PacketType::kConnack) {
    ViolationRead(link, link.socket, "the first packet is not CONNACK");
  }
}

void ProtocolCheck::PacketWritten(const Context& context, const Socket& socket,
                                  const mqtt::Packet& packet) {
  const PacketType type = TypeOf(packet);
  if (!accepted() || said_goodbye() || type <= PacketType::kConnack) {
    JudgeSequence(context, socket, type);
  }
  if (!has_connack() || type == PacketType::kAuth) JudgeAuthentication(context, socket, packet);
  if (duty_ == Duty::kBadTopic && IsRefusal(packet)) duty_ = Duty::kNone;
  if (const auto* disconnect = std::get_if<mqtt::Disconnect>(&packet)) {
    SayGoodbye(context.now, disconnect->reason);
  } else if (const auto* connack = std::get_if<mqtt::Connack>(&packet)) {
    if (IsFailure(connack->reason)) {
      if (!accepted()) handshake_ = Handshake::kRefused;
      SayGoodbye(context.now, connack->reason);
    } else {
      handshake_ = Handshake::kAccepted;
    }
  }
}

void ProtocolCheck::JudgeSequence(const Context& context, const Socket& socket,
                                  PacketType type) const {
  const bool broker = context.party.is_broker();
  const bool opened = broker ? has_connack() : socket.connection.has_session();
  const bool opens = type == (broker ? PacketType::kConnack : PacketType::kConnect);
  if (said_goodbye()) {
    context.Broken(kPacketAfterDisconnect, "sent ", NameOf(type), context.PeerOn(socket, "to"),
                   " after it had ended the connection");
  } else if (opens && opened) {
    context.Broken(kHandshakeOrder.Because("repeated"), "sent a second ", NameOf(type),
                   context.PeerOn(socket, "to"));
  } else if (!opens && !opened && !(broker && type == PacketType::kAuth)) {
    context.Broken(kHandshakeOrder, "sent ", NameOf(type), context.PeerOn(socket, "to"), " before ",
                   broker ? "CONNACK" : "CONNECT");
  }
}

void ProtocolCheck::JudgeAuthentication(const Context& context, const Socket& socket,
                                        const mqtt::Packet& packet) const {
  if (!socket.connection.has_session() || socket.in.garbled()) return;
  const PacketType type = TypeOf(packet);
  bool right = true;
  if (const auto* auth = std::get_if<mqtt::Auth>(&packet)) {
    // An AUTH that reports success may leave out its properties.
    right = method_ != 0 && (auth->properties.empty() || MethodIn(auth->properties) == method_);
    if (right && !has_connack() && auth->reason != mqtt::Reason::kContinueAuthentication) {
      context.Broken(kAuthWrong, "sent AUTH", context.PeerOn(socket, "to"),
                     " ahead of CONNACK with a reason code other than 0x18");
    }
  } else if (const auto* connack = std::get_if<mqtt::Connack>(&packet)) {
    right = IsFailure(connack->reason) || MethodIn(connack->properties) == method_;
  } else if (method_ != 0 && !context.party.is_broker() && type != PacketType::kDisconnect) {
    context.Broken(kAuthWrong, "sent ", NameOf(type), " before its authentication had ended");
  }
  if (right) return;
  context.Broken(kAuthWrong, "sent ", NameOf(type), context.PeerOn(socket, "to"),
                 method_ == 0 ? " for an authentication that CONNECT did not ask for"
                              : " without the Authentication Method of CONNECT");
}

void ProtocolCheck::SayGoodbye(Time now, mqtt::Reason reason) {
  goodbye_ = IsFailure(reason) ? Goodbye::kWithError : Goodbye::kNormal;
  MustClose(now, Duty::kSaidGoodbye);
}

void ProtocolCheck::ViolationRead(const Context& context, const Socket& socket, const char* cause,
                                  Duty duty) {
  wronged_ = true;
  if (!context.party.reports_everything()) context.party.callbacks.LoseTrack();
  // MQTT 5 only recommends that a client close.
  const bool obliged = context.party.is_broker() || context.promises(Promise::kStrictParsing) ||
                       !socket.connection.is_mqtt5();
  if (!obliged || must_close()) return;
  if (context.notes_occasions()) {
    PartyKind kind = context.kind();
    kind.version = socket.connection.version();  // A faulty CONNECT may just have named it.
    context.verdicts.occasions()->AddFlaw(kind, cause);
  }
  violation_ = cause;
  MustClose(context.now, duty);
}

// MQTT 3.1.1 lets a client choose what to do about a Session Present that it does not expect
// (section 3.2.2.2).
void ProtocolCheck::FalseSessionRead(const Link& client) {
  wronged_ = true;
  const bool obliged =
      client.socket.connection.is_mqtt5() || client.promises(Promise::kStrictParsing);
  if (!obliged || must_close()) return;
  client.Note(Occasion::kFalseSessionPresent);
  violation_ = "Session Present is set after a clean start";
  MustClose(client.now, Duty::kFalseSession);
}

void ProtocolCheck::FaultyHeaderRead(const Context& client, const Socket& socket,
                                     uint8_t first_byte) {
  const bool flagged_auth =
      static_cast<PacketType>(first_byte >> 4) == PacketType::kAuth && (first_byte & 15) != 0;
  if (!flagged_auth || !socket.connection.is_mqtt5() || must_close()) return;
  violation_ = "AUTH has a reserved flag set";
  if (client.notes_occasions()) client.verdicts.occasions()->AddFlaw(client.kind(), violation_);
  MustClose(client.now, Duty::kFlaggedAuth);
}

void ProtocolCheck::MustClose(Time now, Duty duty) {
  DEJANET_CHECK(duty != Duty::kNone);
  if (must_close()) return;
  duty_ = duty;
  duty_since_ = now;
}

void ProtocolCheck::TakenOver(Time now) {
  if (duty_ == Duty::kWillPublished) duty_ = Duty::kNone;
  MustClose(now, Duty::kTakeover);
}

void ProtocolCheck::JudgeDuty(const Context& context, const Socket& socket) {
  if (!must_close() || !context.Overdue(duty_since_, Duration::zero())) return;
  const Duration waited = context.now - std::exchange(duty_since_, kNever);
  const Phrase kept = Phrase::Of("kept the connection", context.PeerOn(socket, "of"), " open for ",
                                 Missing("close"), Phrase{.near_clues = {"malformed"}});
  switch (duty_) {
    case Duty::kViolation:
    case Duty::kBadTopic:
    case Duty::kFalseSession:
    case Duty::kFlaggedAuth:
      return context.Broken(RuleOfTolerating(context, duty_).Because(violation_), kept, waited,
                            " although ", violation_);
    case Duty::kTakeover:
      return context.Broken(kTakeoverLeftOpen, kept, waited, " after another took over");
    case Duty::kWillPublished:
      return context.Broken(kWillUnwarranted.Because("still-connected"), kept, waited,
                            " after it had published its will");
    default:
      return context.Broken(kLeftOpen, kept, waited, " after it had said that it would close");
  }
}

void ProtocolCheck::JudgeRequests(const Link& broker) const {
  const Socket& socket = broker.socket;
  if (!broker.current() || ending() || broker.broker().limiter.may_be_paused(broker.socket_index) ||
      (socket.may_hold_input() && broker.promises(Promise::kRateLimits))) {
    return;
  }
  if (!has_connack()) {
    if (method_ != 0) return;  // It may be waiting for the client's next AUTH.
    broker.Broken(kRequestUnanswered.Because("connect"), "never answered CONNECT",
                  broker.Peer("from"), Missing("CONNACK"));
  } else if (!socket.requests.empty()) {
    socket.requests.ReportUnanswered(broker);
  } else {
    socket.keepalive.JudgePingAnswered(broker);
  }
}

void ProtocolCheck::Encode(StateEncoder& out, const Party& party) const {
  out.Add(handshake_, goodbye_, duty_, heard_goodbye_, dismissed_, wronged_, method_);
  if (must_close()) out.Add(Clamped(After(duty_since_, party.tolerance()), out));
}

void DisconnectCheck::ClosedByChoice(const Context& client, uint32_t socket) {
  if (client.world.sockets[socket].protocol.LeftWithin(client.party.promise.slack, client.now)) {
    closed_at_once_ = socket;
  }
}

void DisconnectCheck::OutputDiscarded(const Context& client, uint32_t socket,
                                      uint64_t count) const {
  if (closed_at_once_ != socket) return;
  // One that was told to leave has done just what the standard says.
  client.BrokenIf(!client.party.orders.commanded(), kDisconnectLost,
                  "closed straight after its DISCONNECT while the broker was still sending, so its "
                  "kernel reset the connection and discarded the last ",
                  count, " bytes that it had written");
}

}  // namespace dejanet::shadow
