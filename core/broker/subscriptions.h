// Who subscribes to what. Matching a topic costs its levels and its matches, not the whole tree.

#ifndef DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_
#define DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/state_encoder.h"
#include "core/broker/ids.h"
#include "core/broker/topic_tree.h"
#include "core/mqtt/packet.h"

namespace dejanet::mqtt {

class Subscriptions {
 public:
  struct Subscriber {
    SessionId session;
    Qos qos;
    bool no_local;
    bool retain_as_published;
  };

  // Replaces the session's subscription to the same filter. Returns whether there was none.
  bool Add(SessionId session, std::string_view filter, const SubscriptionOptions& options);
  bool Remove(SessionId session, std::string_view filter);
  void RemoveAll(SessionId session);
  size_t size() const { return positions_.size(); }
  size_t node_count() const { return tree_.node_count(); }

  // Fills `matches` with one entry for each session, at the highest QoS among its filters.
  void Match(std::string_view topic, SessionId publisher, std::vector<Subscriber>& matches);

  void EncodeSession(SessionId session, StateEncoder& out) const;

 private:
  using Positions = std::map<std::pair<SessionId, NodeId>, uint32_t>;

  Positions::iterator Erase(Positions::iterator entry);

  TopicTree<std::vector<Subscriber>> tree_;
  Positions positions_;  // Where each subscription is in its node.
  // By session: its place in the matches being gathered. Stale unless that entry points back.
  std::vector<uint32_t> match_hints_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_
