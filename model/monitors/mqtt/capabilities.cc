#include "dejanet/model/monitors/mqtt/capabilities.h"

#include <algorithm>
#include <chrono>
#include <variant>

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::PropertyId;

uint32_t AliasOf(const mqtt::Publish& publish) {
  if (publish.properties.empty()) return 0;
  return publish.properties.Number(PropertyId::kTopicAlias).value_or(0);
}

// Otherwise it is a client that may have queued packets before the CONNACK came.
bool ObeysAtOnce(const Context& context) {
  return context.party.is_broker() || context.promises(Promise::kObeysConnackAtOnce);
}

// Whether it has a Reason String or a User Property that only serves to explain it.
bool HasWords(const mqtt::Packet& packet) {
  using enum mqtt::PacketType;
  if ((SetOf(TypeOf(packet)) & SetOf(kPublish, kConnack, kDisconnect)) != 0) return false;
  const auto has_words = [](const auto& typed) {
    if constexpr (requires { typed.properties; }) {
      return typed.properties.Has(PropertyId::kReasonString) ||
             typed.properties.Has(PropertyId::kUserProperty);
    } else {
      return false;
    }
  };
  return std::visit(has_words, packet);
}

}  // namespace

CapabilityCheck::Limits CapabilityCheck::LimitsIn(mqtt::Properties properties) {
  if (properties.empty()) return {};
  return {properties.Number(PropertyId::kMaximumPacketSize).value_or(mqtt::kMaxPacketSize),
          static_cast<uint16_t>(properties.Number(PropertyId::kTopicAliasMaximum).value_or(0)),
          static_cast<mqtt::Qos>(properties.Number(PropertyId::kMaximumQos).value_or(2)),
          properties.Number(PropertyId::kRetainAvailable).value_or(1) == 1};
}

void CapabilityCheck::ConnectRead(const Link& broker, const mqtt::Connect& connect) {
  const mqtt::Properties properties = connect.properties;
  PeerRead(broker, properties);
  wishes_ = {
      .will_qos = connect.will ? connect.will->qos : mqtt::Qos::kAtMostOnce,
      .will_retain = connect.will && connect.will->retain,
      .problem_information = properties.Number(PropertyId::kRequestProblemInformation) != 0U,
      .response_information = properties.Number(PropertyId::kRequestResponseInformation) == 1U};
  if (!broker.promises(Promise::kEnforcesLimits)) return;
  const Broker& own = broker.broker();
  wishes_.will_too_large = connect.will && !own.router.TakesPayloadOf(connect.will->payload.size());
  const int64_t seconds = own.access.max_keepalive() / std::chrono::seconds(1);
  if (seconds <= UINT16_MAX) wishes_.max_keepalive = static_cast<uint16_t>(seconds);
}

void CapabilityCheck::JudgeOwnLimits(const Link& broker, const mqtt::Connack& connack) const {
  if (wishes_.will_too_large) {
    broker.Broken(kLimitIgnored.Because("will-size"), "accepted a will", broker.Peer("from"),
                  " whose payload is beyond its limit");
  }
  if (wishes_.max_keepalive == 0) return;
  const int64_t asked = broker.socket.keepalive.interval() / std::chrono::seconds(1);
  const auto given = connack.properties.Number(PropertyId::kServerKeepAlive);
  const int64_t keepalive = given ? *given : asked;
  if (keepalive != 0 && keepalive <= wishes_.max_keepalive) return;
  broker.Broken(kLimitIgnored.Because("keepalive"), "accepted a keepalive of ", keepalive,
                broker.Peer("from"), " against a limit of ", wishes_.max_keepalive, " s");
}

void CapabilityCheck::ConnackWritten(const Link& broker, const mqtt::Connack& connack) {
  if (!wishes_.response_information && connack.properties.Has(PropertyId::kResponseInformation)) {
    broker.Broken(kUnrequestedInformation.Because("response-information"),
                  "sent Response Information", broker.Peer("to"), ", which had not asked for it");
  }
  if (IsFailure(connack.reason)) return;
  JudgeOwnLimits(broker, connack);
  OwnWritten(connack.properties);
  if (Offers(wishes_.will_qos, wishes_.will_retain)) return;
  broker.Broken(kFeatureUnavailable.Because("will"), "accepted a will", broker.Peer("from"),
                " whose QoS or RETAIN flag its own CONNACK rules out");
}

void CapabilityCheck::JudgeWords(const Context& broker, const Socket& socket,
                                 const mqtt::Packet& packet) {
  if (!HasWords(packet)) return;
  broker.Broken(kUnrequestedInformation, "sent ", NameOf(TypeOf(packet)),
                broker.PeerOn(socket, "to"),
                " with a Reason String or a User Property, although it had asked for none");
}

void CapabilityCheck::PeerRead(const Link& link, mqtt::Properties properties) {
  peer_ = LimitsIn(properties);
  if (ObeysAtOnce(link)) {
    peer_binds_from_ = Time::min();
  } else if (!link.socket.connection.blocked()) {
    peer_binds_from_ = After(link.now, link.party.promise.slack);
  }
}

void CapabilityCheck::CheckAgainstOwn(const Link& link, const mqtt::Decoded& decoded) const {
  ProtocolCheck& protocol = link.socket.protocol;
  if (decoded.size > own_.max_packet_size) {
    protocol.ViolationRead(link, link.socket, "a packet exceeds its Maximum Packet Size");
  } else if (protocol.has_connack() &&
             AliasOf(std::get<mqtt::Publish>(decoded.packet)) > own_.max_alias) {
    protocol.ViolationRead(link, link.socket, "a Topic Alias exceeds its maximum");
  }
}

bool CapabilityCheck::PeerBinds(const Context& context, const Socket& socket) const {
  return context.now >= peer_binds_from_ &&
         (ObeysAtOnce(context) || (!socket.connection.was_blocked() && context.steady()));
}

void CapabilityCheck::JudgeAgainstPeer(const Context& context, const Socket& socket,
                                       const mqtt::Decoded& decoded) const {
  if (!PeerBinds(context, socket)) return;
  if (decoded.size > peer_.max_packet_size) {
    context.Broken(kPacketTooLarge.Because(NameOf(TypeOf(decoded.packet))), "sent a ",
                   NameOf(TypeOf(decoded.packet)), " of ", decoded.size, " bytes",
                   context.PeerOn(socket, "to"), " against a Maximum Packet Size of ",
                   peer_.max_packet_size);
  }
  const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
  if (publish == nullptr) return;
  if (const uint32_t alias = AliasOf(*publish); alias > peer_.max_alias) {
    context.Broken(kTopicAliasInvalid, "sent Topic Alias ", alias, context.PeerOn(socket, "to"),
                   " against a maximum of ", peer_.max_alias);
  }
  if (publish->qos > peer_.max_qos) {
    context.Broken(kFeatureUnavailable.Because("qos"),
                   "published above the Maximum QoS of a broker");
  } else if (publish->retain && !peer_.retain) {
    context.Broken(kFeatureUnavailable.Because("retain"),
                   "published with RETAIN to a broker that retains nothing");
  }
}

void CapabilityCheck::NotePublishRead(const Link& link, const mqtt::Publish& publish) const {
  link.NoteIf(AliasOf(publish) != 0 && AliasOf(publish) <= own_.max_alias, Occasion::kAliasRead);
}

void CapabilityCheck::NotePacketWritten(const Link& link, const mqtt::Packet& packet) const {
  using enum Occasion;
  using enum mqtt::PacketType;
  const mqtt::PacketType type = TypeOf(packet);
  link.NoteIf(type == kConnack && !wishes_.response_information, kResponseInformationUnwanted);
  link.NoteIf(type >= kPuback && type <= kUnsuback && !wishes_.problem_information,
              kProblemInformationUnwanted);
  if (!PeerBinds(link, link.socket)) return;
  link.NoteIf(peer_.max_packet_size < mqtt::kMaxPacketSize, ForPacket(kWroteUnderSizeLimit, type));
  if (type != kPublish) return;
  link.Note(peer_.max_alias > 0 ? kPublishedWithAliasesAllowed : kPublishedWithAliasesRuledOut);
  link.NoteIf(peer_.max_qos < mqtt::Qos::kExactlyOnce, kPublishedUnderMaximumQos);
  link.NoteIf(!peer_.retain, kPublishedWithRetainRuledOut);
}

void CapabilityCheck::Encode(StateEncoder& out) const {
  out.Add(own_, peer_, wishes_, std::max(peer_binds_from_, out.now()));
}

}  // namespace dejanet::shadow
