#include "dejanet/core/broker/retained.h"

#include <optional>

namespace dejanet::mqtt {
namespace {

// Names of an ordinary length are within what a level is charged.
size_t ChargeFor(const RetainedMessage::Source* source) {
  constexpr size_t kOrdinary = 64;
  if (source == nullptr) return 0;
  const size_t size = source->client_id.size() + (source->username ? source->username->size() : 0);
  return size > kOrdinary ? size : 0;
}

}  // namespace

bool RetainedStore::Fits(std::string_view topic, size_t payload_size, size_t properties_size,
                         const RetainedLimits& limits) const {
  if (payload_size == 0) return true;
  const std::optional<NodeId> node = tree_.Find(topic);
  const size_t old_size = node && !tree_[*node].empty() ? tree_[*node].outgoing.message.size() : 0;
  const size_t new_size = topic.size() + payload_size + properties_size;
  if (new_size <= old_size) return true;
  if (old_size == 0 && size_ >= limits.messages) return false;
  return bytes() - old_size + new_size <= limits.bytes;
}

size_t RetainedStore::overhead() const {
  return (tree_.node_count() - 1) * kBytesPerLevel + source_bytes_;
}

void RetainedStore::Put(const RetainedMessage& retained) {
  const Outgoing& outgoing = retained.outgoing;
  const NodeId node = tree_.FindOrAdd(outgoing.message.topic());
  Clear(node);
  if (outgoing.message.payload().empty()) return tree_.Prune(node);
  tree_[node] = retained;
  ++size_;
  message_bytes_ += outgoing.message.size();
  source_bytes_ += ChargeFor(retained.source.get());
  if (outgoing.expiry != kNever) expiries_.emplace(outgoing.expiry, node);
}

void RetainedStore::Clear(NodeId node) {
  if (tree_[node].empty()) return;
  --size_;
  message_bytes_ -= tree_[node].outgoing.message.size();
  source_bytes_ -= ChargeFor(tree_[node].source.get());
  expiries_.erase({tree_[node].outgoing.expiry, node});
  tree_[node] = {};
}

void RetainedStore::RemoveExpired(Time now) {
  while (next_expiry() <= now) {
    const NodeId node = expiries_.begin()->second;
    Clear(node);
    tree_.Prune(node);
  }
}

std::vector<const RetainedMessage*> RetainedStore::Match(std::string_view filter, Time now) const {
  std::vector<const RetainedMessage*> live;
  tree_.VisitTopicsMatching(filter, [&](NodeId node) {
    if (tree_[node].outgoing.expiry > now) live.push_back(&tree_[node]);
  });
  return live;
}

void RetainedStore::Encode(StateEncoder& out, bool with_sources) const {
  ForEach([&](const RetainedMessage& retained) {
    if (retained.outgoing.expiry <= out.now()) return;
    const RetainedMessage::Source* source = with_sources ? retained.source.get() : nullptr;
    out.Add(true, retained.outgoing, source != nullptr);
    if (source == nullptr) return;
    out.Add(source->client_id, source->username.has_value(), source->username.value_or(""));
  });
  out.Add(false);
}

}  // namespace dejanet::mqtt
