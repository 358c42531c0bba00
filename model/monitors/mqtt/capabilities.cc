#include "dejanet/model/monitors/mqtt/capabilities.h"

#include <algorithm>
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

}  // namespace

CapabilityCheck::Limits CapabilityCheck::LimitsIn(mqtt::Properties properties) {
  if (properties.empty()) return {};
  return {properties.Number(PropertyId::kMaximumPacketSize).value_or(mqtt::kMaxPacketSize),
          static_cast<uint16_t>(properties.Number(PropertyId::kTopicAliasMaximum).value_or(0)),
          static_cast<mqtt::Qos>(properties.Number(PropertyId::kMaximumQos).value_or(2)),
          properties.Number(PropertyId::kRetainAvailable).value_or(1) == 1};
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

void CapabilityCheck::JudgeAgainstPeer(const Context& context, const Socket& socket,
                                       const mqtt::Decoded& decoded) const {
  if (context.now < peer_binds_from_) return;
  if (!ObeysAtOnce(context) && (socket.connection.was_blocked() || !context.steady())) return;
  if (decoded.size > peer_.max_packet_size) {
    context.Broken(kPacketTooLarge, "sent a ", NameOf(TypeOf(decoded.packet)), " of ", decoded.size,
                   " bytes", context.PeerOn(socket, "to"), " against a Maximum Packet Size of ",
                   peer_.max_packet_size);
  }
  const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
  if (publish == nullptr) return;
  if (const uint32_t alias = AliasOf(*publish); alias > peer_.max_alias) {
    context.Broken(kTopicAliasInvalid, "sent Topic Alias ", alias, context.PeerOn(socket, "to"),
                   " against a maximum of ", peer_.max_alias);
  }
  if (publish->qos > peer_.max_qos) {
    context.Broken(kFeatureUnavailable, "published above the Maximum QoS of a broker");
  } else if (publish->retain && !peer_.retain) {
    context.Broken(kFeatureUnavailable, "published with RETAIN to a broker that retains nothing");
  }
}

void CapabilityCheck::Encode(StateEncoder& out) const {
  out.Add(own_, peer_, std::max(peer_binds_from_, out.now()));
}

}  // namespace dejanet::shadow
