// The latest retained message of each topic.

#ifndef DEJANET_CORE_BROKER_RETAINED_H_
#define DEJANET_CORE_BROKER_RETAINED_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/state_encoder.h"
#include "core/base/time.h"
#include "core/broker/topic_tree.h"
#include "core/mqtt/outbound_window.h"

namespace dejanet::mqtt {

struct RetainedLimits {
  size_t messages = SIZE_MAX;
  size_t bytes = SIZE_MAX;
};

class RetainedStore {
 public:
  // A message that removes or shrinks what its topic holds always fits.
  bool Fits(std::string_view topic, size_t payload_size, size_t properties_size,
            const RetainedLimits& limits) const;
  // An empty payload removes the topic's message.
  void Put(const Outgoing& outgoing);
  // The live messages that match, in order of topic.
  std::vector<Outgoing> Match(std::string_view filter, Time now) const;
  size_t size() const { return size_; }

  Time next_expiry() const { return expiries_.empty() ? kNever : expiries_.begin()->first; }
  void RemoveExpired(Time now);

  // Calls `visit(const Outgoing&)` in order of topic.
  template <class Visit>
  void ForEach(Visit visit) const {
    tree_.VisitAll([&](NodeId node) { visit(tree_[node].outgoing); });
  }

  void Encode(StateEncoder& out) const;

 private:
  struct Entry {
    Outgoing outgoing;
    bool empty() const { return !outgoing.message; }
  };

  void Clear(NodeId node);

  TopicTree<Entry> tree_;
  std::set<std::pair<Time, NodeId>> expiries_;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_RETAINED_H_
