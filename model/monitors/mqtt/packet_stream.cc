#include "dejanet/model/monitors/mqtt/packet_stream.h"

namespace dejanet::shadow {
namespace {

using std::literals::operator""sv;

// The codec frames any packet that starts with a CONNECT's byte, whatever the rest holds.
mqtt::Decoded FrameOf(std::string_view packet) {
  constexpr size_t kLengthBytes = 4;
  const std::string header = "\x10" + std::string(packet.substr(1, kLengthBytes));
  return mqtt::Decode(header, mqtt::Version::k5, mqtt::Sender::kClient);
}

// Empty for any other packet.
std::string_view BodyOfConnect(std::string_view packet) {
  size_t length_end = 1;
  while (length_end < packet.size() && (packet[length_end] & 0x80) != 0) ++length_end;
  return length_end < packet.size() && packet[0] == 0x10 ? packet.substr(length_end + 1) : "";
}

constexpr std::string_view kProtocolName = "\0\4MQTT"sv;
constexpr int kBridgeBit = 0x80;

bool HasLevel(std::string_view body) {
  return body.starts_with(kProtocolName) && body.size() > kProtocolName.size();
}

bool NamesUnknownLevel(std::string_view body) {
  if (!HasLevel(body)) return false;
  const int level = body[kProtocolName.size()] & (kBridgeBit - 1);
  return level < 3 || level > 5;
}

}  // namespace

void PacketStream::Encode(StateEncoder& out) const {
  out.Add(extras_->garbled, extras_->mqtt31, extras_->unfinished, extras_->bridge_connect,
          extras_->aliases.size());
  for (const auto& [alias, topic] : extras_->aliases) out.Add(alias, topic);
}

bool PacketStream::IsUnfinished(std::string_view packet) {
  const mqtt::Decoded frame = FrameOf(packet);
  return !frame.fault && (frame.size == 0 || frame.size > packet.size());
}

// A broker that lacks MQTT 5 refuses it in the only form that it knows. And until its CONNECT, a
// client's packets may be of either version.
void PacketStream::TryOlderVersions(std::string_view bytes, mqtt::Sender sender,
                                    bool before_connect, mqtt::Decoded& decoded) {
  const mqtt::Decoded old = mqtt::Decode(bytes, mqtt::Version::k311, sender);
  const auto* connack = std::get_if<mqtt::Connack>(&old.packet);
  const bool fits = before_connect || (connack != nullptr && IsFailure(connack->reason));
  if (old.complete && !old.fault && fits) decoded = old;
  const std::string_view body = before_connect ? BodyOfConnect(bytes) : "";
  if (body.starts_with("\0\6MQIsdp"sv)) extras_.Mutable().mqtt31 = true;
  if (NamesUnknownLevel(body)) {
    decoded.fault = {mqtt::Reason::kProtocolError, "no version of MQTT has the protocol level"};
  }
}

void PacketStream::TryAsBridge(std::string_view bytes, mqtt::Decoded& decoded) {
  const std::string_view body = BodyOfConnect(bytes);
  if (!HasLevel(body) || (body[kProtocolName.size()] & kBridgeBit) == 0) return;
  std::string& connect = extras_.Mutable().bridge_connect = bytes.substr(0, decoded.size);
  connect[bytes.size() - body.size() + kProtocolName.size()] &= kBridgeBit - 1;
  decoded = mqtt::Decode(connect, mqtt::Version::k5, mqtt::Sender::kClient);
}

void PacketStream::ResolveAlias(mqtt::Decoded& decoded) {
  auto& publish = std::get<mqtt::Publish>(decoded.packet);
  const auto alias = publish.properties.Number(mqtt::PropertyId::kTopicAlias);
  if (!alias) return;
  std::string& topic = extras_.Mutable().aliases[*alias];
  if (!publish.topic.empty()) topic = publish.topic;
  if (topic.empty()) decoded.fault = {mqtt::Reason::kProtocolError, "the topic alias is not set"};
  publish.topic = topic;
}

}  // namespace dejanet::shadow
