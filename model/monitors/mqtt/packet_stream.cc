#include "model/monitors/mqtt/packet_stream.h"

namespace dejanet::shadow {

void PacketStream::Encode(StateEncoder& out) const {
  out.Add(odd_->garbled, odd_->unfinished, odd_->aliases.size());
  for (const auto& [alias, topic] : odd_->aliases) out.Add(alias, topic);
}

// A broker that lacks MQTT 5 refuses it in the only form that it knows.
void PacketStream::AcceptOldRefusal(std::string_view bytes, mqtt::Sender sender,
                                    mqtt::Decoded& decoded) {
  const mqtt::Decoded old = mqtt::Decode(bytes, mqtt::Version::k311, sender);
  const auto* connack = std::get_if<mqtt::Connack>(&old.packet);
  if (old.complete && connack != nullptr && IsFailure(connack->reason)) decoded = old;
}

void PacketStream::ResolveAlias(mqtt::Decoded& decoded) {
  auto& publish = std::get<mqtt::Publish>(decoded.packet);
  const auto alias = publish.properties.Number(mqtt::PropertyId::kTopicAlias);
  if (!alias) return;
  std::string& topic = odd_.Change().aliases[*alias];
  if (!publish.topic.empty()) topic = publish.topic;
  if (topic.empty()) decoded.fault = {mqtt::Reason::kProtocolError, "the topic alias is not set"};
  publish.topic = topic;
}

}  // namespace dejanet::shadow
