#include "dejanet/core/mqtt/message.h"

#include <new>

#include "dejanet/core/mqtt/wire.h"

namespace dejanet::mqtt {
namespace {

void WriteForwarded(wire::Writer& out, Properties properties) {
  using enum PropertyId;
  for (const Property& property : properties) {
    const PropertyId id = property.id;
    if (id != kTopicAlias && id != kMessageExpiryInterval && id != kWillDelayInterval)
      out.Raw(property.encoded);
  }
}

}  // namespace

Result<Message> Message::Create(Allocator& allocator, std::string_view topic,
                                std::string_view payload, Properties properties) {
  wire::Writer forwarded;
  if (!properties.empty()) WriteForwarded(forwarded, properties);
  const size_t size = topic.size() + payload.size() + forwarded.size();
  if (topic.size() > kMaxStringSize || size > kMaxRemainingLength) return Error::kTooLarge;
  void* memory = allocator.Allocate(sizeof(Block) + size);
  if (memory == nullptr) return Error::kOutOfMemory;
  Message message;
  message.block_ = new (memory)
      Block{&allocator, 1, static_cast<uint32_t>(topic.size()),
            static_cast<uint32_t>(payload.size()), static_cast<uint32_t>(forwarded.size())};
  wire::Writer out(static_cast<char*>(memory) + sizeof(Block));
  out.Raw(topic);
  out.Raw(payload);
  if (!properties.empty()) WriteForwarded(out, properties);
  return message;
}

void Message::Release() {
  // The only holder need not pay for an atomic write.
  if (block_->references.load(std::memory_order_acquire) != 1 && AddReferences(-1) != 0) return;
  block_->allocator->Free(block_, sizeof(Block) + size());
}

void Message::Encode(StateEncoder& out) const {
  out.Add(block_ != nullptr);
  if (block_ != nullptr) out.Add(topic(), payload(), properties().bytes());
}

}  // namespace dejanet::mqtt
