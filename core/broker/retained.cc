#include "core/broker/retained.h"

namespace dejanet::mqtt {

void RetainedStore::Put(const Outgoing& outgoing) {
  const NodeId node = tree_.FindOrAdd(outgoing.message.topic());
  if (tree_[node].empty()) ++size_;
  tree_[node].outgoing = outgoing;
  if (outgoing.message.payload().empty()) Remove(node);
}

void RetainedStore::Remove(NodeId node) {
  tree_[node] = {};
  tree_.Prune(node);
  --size_;
}

std::vector<Outgoing> RetainedStore::Match(std::string_view filter, Time now) {
  std::vector<Outgoing> live;
  std::vector<NodeId> expired;
  tree_.VisitTopicsMatching(filter, [&](NodeId node) {
    const Outgoing& outgoing = tree_[node].outgoing;
    outgoing.expiry > now ? live.push_back(outgoing) : expired.push_back(node);
  });
  for (const NodeId node : expired) Remove(node);
  return live;
}

void RetainedStore::Encode(StateEncoder& out) const {
  tree_.VisitAll([&](NodeId node) {
    const Outgoing& outgoing = tree_[node].outgoing;
    if (outgoing.expiry > out.now()) out.Add(true, outgoing);
  });
  out.Add(false);
}

}  // namespace dejanet::mqtt
