#include "dejanet/scenarios/swarm/packets.h"

#include <algorithm>

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/scenarios/swarm/flaws.h"

namespace dejanet::swarm {
namespace {

using enum mqtt::PropertyId;

std::string AuthenticatingConnect() {
  PropertyList list;
  list.Add(kAuthenticationMethod, "none");
  return BytesOf(mqtt::Connect{.client_id = "stray", .properties = list.properties()}, Version::k5);
}

// A well-formed packet with much in it to damage.
std::string SampleOf(PacketType type, uint16_t id, Version version) {
  const Message message{.topic = "a", .stamp = "stray", .expiry = 60, .properties = true};
  PropertyList list;
  switch (type) {
    case PacketType::kConnect:
      return BytesOf(ConnectOptions{.client_id = "stray",
                                    .version = version,
                                    .limits = {.receive_maximum = 1, .max_packet_size = 256},
                                    .will = Message{.topic = "a", .stamp = "stray-will"},
                                    .credentials = true});
    case PacketType::kConnack:
      list.AddLimits({.receive_maximum = 1, .topic_alias_maximum = 1});
      return BytesOf(mqtt::Connack{.properties = list.properties()}, version);
    case PacketType::kPublish:
      list.AddContent(message);
      if (id == UINT16_MAX) list.Add(kTopicAlias, id);
      return BytesOf(mqtt::Publish{.topic = message.topic,
                                   .payload = message.stamp,
                                   .qos = id % 2 == 0 ? Qos::kAtLeastOnce : Qos::kExactlyOnce,
                                   .packet_id = id,
                                   .properties = list.properties()},
                     version);
    case PacketType::kSubscribe:
      return BytesOf(Subscribe{.filters = {"b/+", "$share/g/b"}, .identifier = 1}, id, version);
    case PacketType::kSuback:
      return BytesOf(mqtt::Suback{.packet_id = id, .reasons = "\1\2"}, version);
    case PacketType::kUnsubscribe:
      return BytesOf(Unsubscribe{{"b/#"}}, id, version);
    case PacketType::kUnsuback:
      return BytesOf(mqtt::Unsuback{.packet_id = id, .reasons = "\x11"}, version);
    case PacketType::kPingreq:
      return BytesOf(mqtt::Pingreq{}, version);
    case PacketType::kPingresp:
      return BytesOf(mqtt::Pingresp{}, version);
    case PacketType::kDisconnect:
      return BytesOf(Disconnect{.session_expiry = 1}, version);
    case PacketType::kAuth:
      list.Add(kAuthenticationMethod, "none");
      return BytesOf(mqtt::Auth{Reason::kReauthenticate, list.properties()}, Version::k5);
    default:
      return BytesOfAck(type, id, Reason::kSuccess, version);
  }
}

}  // namespace

void PropertyList::AddLimits(const Limits& limits) {
  AddUnlessZero(kReceiveMaximum, limits.receive_maximum.value_or(0));
  AddUnlessZero(kMaximumPacketSize, limits.max_packet_size);
  AddUnlessZero(kTopicAliasMaximum, limits.topic_alias_maximum);
}

void PropertyList::AddExpiry(const Message& message) {
  if (message.expiry) Add(kMessageExpiryInterval, *message.expiry);
}

void PropertyList::AddContent(const Message& message) {
  if (!message.properties) return;
  Add(kPayloadFormatIndicator, 1).Add(kContentType, "t\u00e9xt").Add(kResponseTopic, "b");
  Add(kCorrelationData, message.stamp).AddUser("k", "2").AddUser("k", "1");
}

std::string PayloadOf(const Message& message) {
  std::string payload = message.stamp;
  if (!payload.empty() && payload.size() < message.size) payload.resize(message.size, '.');
  return payload;
}

Message MessageOf(const Publish& publish, uint32_t index) {
  Message message = publish.message;
  if (publish.count > 1 && !message.stamp.empty()) message.stamp += "-" + std::to_string(index + 1);
  return message;
}

std::string BytesOf(const mqtt::Packet& packet, Version version) {
  Buffer bytes(Heap());
  DEJANET_CHECK(Encode(packet, version, bytes) == Error::kNone);
  return std::string(bytes.view());
}

std::string BytesOf(const ConnectOptions& options) {
  PropertyList list;
  list.AddUnlessZero(kSessionExpiryInterval, options.session_expiry);
  list.AddLimits(options.limits);
  if (options.terse) list.Add(kRequestProblemInformation, 0);
  mqtt::Connect connect{.version = options.version,
                        .clean_start = options.clean_start,
                        .keepalive = options.keepalive,
                        .client_id = options.client_id,
                        .properties = list.properties()};
  connect.username = options.login.username;
  connect.password = options.login.password;
  if (options.credentials) connect.username = connect.password = kUser;
  PropertyList will_list;
  std::string payload;
  if (const std::optional<Message>& will = options.will) {
    will_list.AddUnlessZero(kWillDelayInterval, options.will_delay);
    will_list.AddExpiry(*will);
    will_list.AddContent(*will);
    payload = PayloadOf(*will);
    connect.will = {will->topic, payload, will->qos, will->retain, will_list.properties()};
  }
  return BytesOf(connect, options.version);
}

std::string BytesOf(const Subscribe& subscribe, uint16_t packet_id, Version version) {
  Buffer entries(Heap());
  for (size_t i = 0; i < subscribe.filters.size(); ++i) {
    mqtt::Subscription entry{subscribe.filters[i], subscribe.OptionsOf(i)};
    if (version != Version::k5) entry.options = {entry.options.qos};
    DEJANET_CHECK(AppendToList(entry, entries) == Error::kNone);
  }
  PropertyList list;
  list.AddUnlessZero(kSubscriptionIdentifier, subscribe.identifier);
  const mqtt::ListView<mqtt::Subscription> view(entries.view());
  return BytesOf(mqtt::Subscribe{packet_id, view, list.properties()}, version);
}

std::string BytesOf(const Unsubscribe& unsubscribe, uint16_t packet_id, Version version) {
  Buffer entries(Heap());
  for (const std::string& filter : unsubscribe.filters) {
    DEJANET_CHECK(AppendToList(mqtt::Unsubscription{filter}, entries) == Error::kNone);
  }
  const mqtt::ListView<mqtt::Unsubscription> view(entries.view());
  return BytesOf(mqtt::Unsubscribe{.packet_id = packet_id, .filters = view}, version);
}

std::string BytesOf(const Disconnect& disconnect, Version version) {
  PropertyList list;
  if (disconnect.session_expiry) list.Add(kSessionExpiryInterval, *disconnect.session_expiry);
  return BytesOf(mqtt::Disconnect{disconnect.reason, list.properties()}, version);
}

std::string BytesOf(const Misbehave& misbehave, Version version) {
  if (misbehave.flaw) return BytesOf(Flaws()[*misbehave.flaw], version, misbehave.prefix);
  constexpr size_t kHeader = 2;  // Every sample is under 128 bytes.
  std::string bytes = misbehave.authenticates && version == Version::k5
                          ? AuthenticatingConnect()
                          : SampleOf(misbehave.type, misbehave.packet_id, version);
  const size_t at = misbehave.position % bytes.size();
  switch (misbehave.damage) {
    case Misbehave::Damage::kNone:
      break;
    case Misbehave::Damage::kFlipBits:
      bytes[at] = static_cast<char>(bytes[at] ^ misbehave.byte);
      break;
    case Misbehave::Damage::kSetByte:
      bytes[at] = static_cast<char>(misbehave.byte);
      break;
    case Misbehave::Damage::kCutShort:
      bytes.resize(std::max<size_t>(at, 1));
      break;
    case Misbehave::Damage::kShrinkBody:
      bytes.resize(std::max(at, kHeader));
      bytes[1] = static_cast<char>(bytes.size() - kHeader);
      break;
  }
  return bytes;
}

std::string BytesOfAck(PacketType type, uint16_t packet_id, Reason reason, Version version) {
  if (type == PacketType::kPuback) return BytesOf(mqtt::Puback{packet_id, reason}, version);
  if (type == PacketType::kPubrec) return BytesOf(mqtt::Pubrec{packet_id, reason}, version);
  if (type == PacketType::kPubrel) return BytesOf(mqtt::Pubrel{packet_id, reason}, version);
  return BytesOf(mqtt::Pubcomp{packet_id, reason}, version);
}

std::string SpeltOut(std::string packet, uint8_t fields, Version version) {
  constexpr size_t kHeader = 2;
  if (fields == 0 || version != Version::k5) return packet;
  const bool has_id =
      static_cast<uint8_t>(packet[0]) >> 4 != static_cast<int>(PacketType::kDisconnect);
  const size_t body = (has_id ? 2 : 0) + fields;
  if (packet.size() >= kHeader + body) return packet;
  packet.resize(kHeader + body);  // Zero is success, and no properties.
  packet[1] = static_cast<char>(body);
  return packet;
}

}  // namespace dejanet::swarm
