// The latest retained message of each topic.

#ifndef DEJANET_CORE_BROKER_RETAINED_H_
#define DEJANET_CORE_BROKER_RETAINED_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/topic_tree.h"
#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {

struct RetainedLimits {
  size_t messages = SIZE_MAX;
  size_t bytes = SIZE_MAX;
};

struct RetainedMessage {
  struct Source {
    std::string client_id;
    std::optional<std::string> username;
  };

  Outgoing outgoing;
  std::shared_ptr<const Source> source;  // Null if unknown.

  bool empty() const { return !outgoing.message; }
};

class RetainedStore {
 public:
  // A message that removes or shrinks what its topic holds always fits.
  bool Fits(std::string_view topic, size_t payload_size, size_t properties_size,
            const RetainedLimits& limits) const;
  // An empty payload removes the topic's message.
  void Put(const RetainedMessage& retained);
  // The live messages that match, in order of topic.
  // They are valid until the next change.
  std::vector<const RetainedMessage*> Match(std::string_view filter, Time now) const;
  size_t size() const { return size_; }
  // What counts against the limit in bytes, and the part of that which is not messages.
  size_t bytes() const { return message_bytes_ + overhead(); }
  size_t overhead() const;

  Time next_expiry() const { return expiries_.empty() ? kNever : expiries_.begin()->first; }
  void RemoveExpired(Time now);

  // Calls `visit(const RetainedMessage&)` in order of topic.
  template <class Visit>
  void ForEach(Visit visit) const {
    tree_.VisitAll([&](NodeId node) { visit(tree_[node]); });
  }

  void Encode(StateEncoder& out, bool with_sources) const;

 private:
  void Clear(NodeId node);

  TopicTree<RetainedMessage> tree_;
  std::set<std::pair<Time, NodeId>> expiries_;
  size_t size_ = 0;
  size_t message_bytes_ = 0;
  size_t source_bytes_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_RETAINED_H_
