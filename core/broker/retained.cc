#include "core/broker/retained.h"

#include <optional>

namespace dejanet::mqtt {
namespace {

// Roughly a node of the tree, so that deep topics count for the memory that they take.
constexpr size_t kBytesPerLevel = 256;

size_t SizeOf(const Message& message) {
  return message.topic().size() + message.payload().size() + message.properties().bytes().size();
}

}  // namespace

bool RetainedStore::Fits(std::string_view topic, size_t payload_size, size_t properties_size,
                         const RetainedLimits& limits) const {
  if (payload_size == 0) return true;
  const std::optional<NodeId> node = tree_.Find(topic);
  const size_t old_size = node && !tree_[*node].empty() ? SizeOf(tree_[*node].outgoing.message) : 0;
  const size_t new_size = topic.size() + payload_size + properties_size;
  if (new_size <= old_size) return true;
  if (old_size == 0 && size_ >= limits.messages) return false;
  const size_t levels = (tree_.node_count() - 1) * kBytesPerLevel;
  return bytes_ - old_size + new_size + levels <= limits.bytes;
}

void RetainedStore::Put(const Outgoing& outgoing) {
  const NodeId node = tree_.FindOrAdd(outgoing.message.topic());
  Clear(node);
  if (outgoing.message.payload().empty()) return tree_.Prune(node);
  tree_[node].outgoing = outgoing;
  ++size_;
  bytes_ += SizeOf(outgoing.message);
  if (outgoing.expiry != kNever) expiries_.emplace(outgoing.expiry, node);
}

void RetainedStore::Clear(NodeId node) {
  if (tree_[node].empty()) return;
  --size_;
  bytes_ -= SizeOf(tree_[node].outgoing.message);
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

std::vector<Outgoing> RetainedStore::Match(std::string_view filter, Time now) const {
  std::vector<Outgoing> live;
  tree_.VisitTopicsMatching(filter, [&](NodeId node) {
    if (tree_[node].outgoing.expiry > now) live.push_back(tree_[node].outgoing);
  });
  return live;
}

void RetainedStore::Encode(StateEncoder& out) const {
  ForEach([&](const Outgoing& outgoing) {
    if (outgoing.expiry > out.now()) out.Add(true, outgoing);
  });
  out.Add(false);
}

}  // namespace dejanet::mqtt
