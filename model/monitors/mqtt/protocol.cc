#include <string>
#include <utility>
#include <variant>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::PropertyId;

std::string PeerOf(const Scene& scene, uint32_t socket, const char* preposition) {
  return scene.world.sockets[socket].session == kNone ? ""
                                                      : LinkOf(scene, socket).Peer(preposition);
}

uint32_t AliasOf(const mqtt::Publish& publish) {
  return publish.properties.empty()
             ? 0
             : publish.properties.Number(PropertyId::kTopicAlias).value_or(0);
}

void JudgeSequence(const Scene& scene, uint32_t index, PacketType type) {
  const Socket& socket = scene.world.sockets[index];
  const bool broker = scene.party.is_broker();
  const bool opened = broker ? socket.greeted : socket.session != kNone;
  const bool opens = type == (broker ? PacketType::kConnack : PacketType::kConnect);
  if (socket.said_goodbye) {
    scene.Broken(kPacketAfterDisconnect, "sent ", NameOf(type), PeerOf(scene, index, "to"),
                 " after it had ended the connection");
  } else if (opens && opened) {
    scene.Broken(kHandshakeOrder, "sent a second ", NameOf(type), PeerOf(scene, index, "to"));
  } else if (!opens && !opened && !(broker && type == PacketType::kAuth)) {
    scene.Broken(kHandshakeOrder, "sent ", NameOf(type), PeerOf(scene, index, "to"), " before ",
                 broker ? "CONNACK" : "CONNECT");
  }
}

void JudgeAgainstOffer(const Scene& scene, uint32_t index, const mqtt::Decoded& decoded) {
  const Offer& offer = scene.world.sockets[index].peer_offer;
  if (decoded.size > offer.max_packet_size) {
    scene.Broken(kPacketTooLarge, "sent a ", NameOf(TypeOf(decoded.packet)), " of ", decoded.size,
                 " bytes", PeerOf(scene, index, "to"), " against a Maximum Packet Size of ",
                 offer.max_packet_size);
  }
  const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
  if (publish == nullptr) return;
  if (const uint32_t alias = AliasOf(*publish); alias > offer.max_alias) {
    scene.Broken(kTopicAliasInvalid, "sent Topic Alias ", alias, PeerOf(scene, index, "to"),
                 " against a maximum of ", offer.max_alias);
  }
  if (publish->qos > offer.max_qos || (publish->retain && !offer.retain)) {
    scene.Broken(kFeatureUnavailable, "published ",
                 publish->qos > offer.max_qos ? "above the Maximum QoS of a broker"
                                              : "with RETAIN to a broker that retains nothing");
  }
}

void SayGoodbye(const Scene& scene, Socket& socket, mqtt::Reason reason) {
  socket.said_goodbye = true;
  socket.gave_reason = IsFailure(reason);
  MustClose(scene, socket, Socket::kFarewell);
}

}  // namespace

Offer OfferIn(mqtt::Properties properties) {
  if (properties.empty()) return {};
  return {properties.Number(PropertyId::kMaximumPacketSize).value_or(mqtt::kMaxPacketSize),
          static_cast<uint16_t>(properties.Number(PropertyId::kTopicAliasMaximum).value_or(0)),
          static_cast<mqtt::Qos>(properties.Number(PropertyId::kMaximumQos).value_or(2)),
          properties.Number(PropertyId::kRetainAvailable).value_or(1) == 1};
}

void PeerOfferRead(const Link& link, mqtt::Properties properties) {
  Socket& socket = link.socket;
  socket.peer_offer = OfferIn(properties);
  // Another make of client may have queued packets before the CONNACK came.
  if (link.party.is_broker() || link.party.strict()) {
    socket.peer_offer_binds = Time::min();
  } else if (!socket.blocked) {
    socket.peer_offer_binds = After(link.now, link.party.promise.slack);
  }
}

void JudgeFrame(const Scene& scene, uint32_t socket, const mqtt::Decoded& decoded) {
  Socket& open = scene.world.sockets[socket];
  const PacketType type = TypeOf(decoded.packet);
  if (!open.accepted || open.said_goodbye || type <= PacketType::kConnack) {
    JudgeSequence(scene, socket, type);
  }
  const bool may_exceed =
      type == PacketType::kPublish || decoded.size > open.peer_offer.max_packet_size;
  if (may_exceed && scene.now >= open.peer_offer_binds &&
      (scene.party.is_broker() || scene.party.strict() || (!open.was_blocked && scene.steady()))) {
    JudgeAgainstOffer(scene, socket, decoded);
  }
  if (const auto* disconnect = std::get_if<mqtt::Disconnect>(&decoded.packet)) {
    SayGoodbye(scene, open, disconnect->reason);
  } else if (const auto* connack = std::get_if<mqtt::Connack>(&decoded.packet)) {
    open.greeted = true;
    open.accepted |= !IsFailure(connack->reason);
    if (IsFailure(connack->reason)) SayGoodbye(scene, open, connack->reason);
  }
}

void CheckAgainstOwnOffer(const Link& link, const mqtt::Decoded& decoded) {
  Socket& socket = link.socket;
  if (decoded.size > socket.own_offer.max_packet_size) {
    return ViolationRead(link, socket, "a packet exceeds its Maximum Packet Size");
  }
  const PacketType type = TypeOf(decoded.packet);
  if (type == PacketType::kAuth && !socket.authenticates) {
    return ViolationRead(link, socket,
                         link.party.is_broker() ? "CONNECT did not announce AUTH (MQTT-4.12.0-7)"
                                                : "nobody asked for AUTH (MQTT-4.12.0-6)");
  }
  if (!socket.greeted) {
    if (link.party.is_broker() || type == PacketType::kConnack || type == PacketType::kAuth) return;
    return ViolationRead(link, socket, "the first packet is not CONNACK");
  }
  const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
  if (publish != nullptr && AliasOf(*publish) > socket.own_offer.max_alias) {
    ViolationRead(link, socket, "a Topic Alias exceeds its maximum");
  }
}

void ViolationRead(const Scene& scene, Socket& socket, const char* cause) {
  // MQTT 5 only recommends that a client close.
  const bool obliged =
      scene.party.is_broker() || scene.party.strict() || socket.version != mqtt::Version::k5;
  if (!obliged || socket.duty != Socket::kNoDuty) return;
  socket.violation = cause;
  MustClose(scene, socket, Socket::kViolation);
}

void MustClose(const Scene& scene, Socket& socket, Socket::Duty duty) {
  if (socket.duty != Socket::kNoDuty) return;
  socket.duty = duty;
  socket.duty_since = scene.now;
}

void JudgeDutyToClose(const Scene& scene, uint32_t socket) {
  Socket& open = scene.world.sockets[socket];
  if (open.duty == Socket::kNoDuty || !scene.Overdue(open.duty_since, Duration::zero())) return;
  const Duration waited = scene.now - std::exchange(open.duty_since, kNever);
  const std::string deed = "kept the connection" + PeerOf(scene, socket, "of") + " open for ";
  switch (open.duty) {
    case Socket::kViolation:
      return scene.Broken(kViolationTolerated, deed, waited, " although ", open.violation);
    case Socket::kTakeover:
      return scene.Broken(kTakeoverLeftOpen, deed, waited, " after another took over");
    case Socket::kWillSeen:
      return scene.Broken(kWillUnwarranted, deed, waited, " after it had published its will");
    default:
      return scene.Broken(kLeftOpen, deed, waited, " after it had said that it would close");
  }
}

void JudgeRequests(const Link& broker) {
  const Socket& socket = broker.socket;
  if (!broker.current() || socket.duty != Socket::kNoDuty || socket.heard_goodbye ||
      broker.broker().limiter.may_be_paused(broker.socket_index) ||
      (socket.may_hold_input() && broker.party.strict())) {
    return;
  }
  if (!socket.greeted) {
    // It may be waiting for the client's next AUTH.
    if (!socket.authenticates)
      broker.Broken(kRequestUnanswered, "never answered CONNECT", broker.Peer("from"));
  } else if (!socket.requests->empty()) {
    const Request& request = (*socket.requests)[0];
    broker.Broken(kRequestUnanswered, "never answered ",
                  request.leaving ? "UNSUBSCRIBE " : "SUBSCRIBE ", request.id, broker.Peer("from"));
  } else if (socket.pings_due > 0 && broker.Overdue(socket.active, Duration::zero())) {
    broker.Broken(kRequestUnanswered, "never answered PINGREQ", broker.Peer("from"));
  }
}

}  // namespace dejanet::shadow
