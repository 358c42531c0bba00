// The latest retained message of each topic.

#ifndef DEJANET_CORE_BROKER_RETAINED_H_
#define DEJANET_CORE_BROKER_RETAINED_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/base/state_encoder.h"
#include "core/base/time.h"
#include "core/broker/topic_tree.h"
#include "core/mqtt/outbound_window.h"

namespace dejanet::mqtt {

class RetainedStore {
 public:
  // An empty payload removes the topic's message.
  void Put(const Outgoing& outgoing);
  // The live messages that match, in order of topic. Expired ones that it meets are removed.
  std::vector<Outgoing> Match(std::string_view filter, Time now);
  size_t size() const { return size_; }

  void Encode(StateEncoder& out) const;

 private:
  struct Entry {
    Outgoing outgoing;
    bool empty() const { return !outgoing.message; }
  };

  void Remove(NodeId node);

  TopicTree<Entry> tree_;
  size_t size_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_RETAINED_H_
