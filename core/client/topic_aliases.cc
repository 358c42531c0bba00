#include "dejanet/core/client/topic_aliases.h"

#include <utility>

#include "dejanet/core/mqtt/client_decode.h"
#include "dejanet/core/mqtt/codec.h"

namespace dejanet::mqtt {

Result<Message> TopicAliases::Resolve(uint32_t alias, std::string_view topic) {
  if (alias == 0 || alias > maximum_) return Error::kInvalidArgument;
  if (topic.empty()) {
    if (alias > topics_.size() || !topics_[alias - 1]) return Error::kProtocol;
    return topics_[alias - 1];
  }
  while (topics_.size() < alias) {
    if (!topics_.PushBack({})) return Error::kOutOfMemory;
  }
  Result<Message> copy = Message::Create(topics_.allocator(), topic, {});
  topics_[alias - 1] = *copy;
  return copy;
}

void TopicAliases::Shorten(Buffer& packet, uint32_t max_packet_size) {
  Decoded decoded = DecodeInClient(packet.view(), Version::k5, Sender::kClient);
  auto* publish = std::get_if<Publish>(&decoded.packet);
  if (publish == nullptr) return;
  uint32_t alias = 1;
  while (alias <= topics_.size() &&
         !(topics_[alias - 1] && topics_[alias - 1].topic() == publish->topic))
    ++alias;
  if (alias > maximum_) return;
  const bool known = alias <= topics_.size();
  if (known) publish->topic = {};
  NumberProperties hop;
  publish->hop_properties = hop.Add(PropertyId::kTopicAlias, alias).properties();
  Buffer shorter(topics_.allocator());
  if (mqtt::Encode(decoded.packet, Version::k5, shorter) == Error::kNone &&
      shorter.size() <= max_packet_size && (known || Resolve(alias, publish->topic).ok())) {
    packet.swap(shorter);
  }
}

void TopicAliases::Encode(StateEncoder& out) const {
  out.Add(maximum_, topics_.size());
  for (const Message& topic : topics_) out.Add(topic);
}

}  // namespace dejanet::mqtt
