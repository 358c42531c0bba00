// Who subscribes to what. Matching a topic costs its levels and its matches, not the whole tree.

#ifndef DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_
#define DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/broker/ids.h"
#include "dejanet/core/broker/slots.h"
#include "dejanet/core/broker/topic_tree.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/core/mqtt/topic.h"

namespace dejanet::mqtt {

class Subscriptions {
 public:
  // The subscribers of one filter. `$share/a/t`, `$share/b/t` and `t` are three filters.
  enum class GroupId : uint32_t {};

  struct Subscriber {
    SessionId session{};
    Qos qos = Qos::kAtMostOnce;
    bool no_local = false;
    bool retain_as_published = false;
    uint32_t identifier = 0;  // Zero for none.
  };

  struct Matches {
    // One for each session, at the highest QoS among its filters that are not shared.
    std::vector<Subscriber> sessions;
    // Identifiers that did not fit there, sorted by their place in `sessions`.
    std::vector<std::pair<uint32_t, uint32_t>> more_identifiers;
    std::vector<GroupId> shared;

    bool empty() const { return sessions.empty() && shared.empty(); }
    void clear() { sessions.clear(), more_identifiers.clear(), shared.clear(); }
  };

  // The group is empty unless the filter is shared.
  static SharedFilter PartsOf(std::string_view filter) {
    return SplitSharedFilter(filter).value_or(SharedFilter{.filter = filter});
  }

  // Replaces the session's subscription to the same filter. Returns whether there was none.
  bool Add(std::string_view filter, const Subscriber& subscriber);
  bool Has(SessionId session, std::string_view filter) const;
  bool Remove(SessionId session, std::string_view filter);
  void RemoveAll(SessionId session);
  size_t size() const { return positions_.size(); }
  size_t CountOf(SessionId session) const;
  // Whether the session's filters, with this one, would still cost each message little time.
  bool IsCheapToMatch(SessionId session, std::string_view filter) const;
  // The memory that all of them take, and what one session's would if it shared none.
  size_t bytes() const;
  size_t BytesOf(SessionId session) const;
  size_t node_count() const { return tree_.node_count(); }
  // By filter.
  std::map<std::string, Subscriber> Of(SessionId session) const;

  // Returns how many steps that took.
  size_t Match(std::string_view topic, SessionId publisher, Matches& matches);

  // The next member in turn among those to whom `fitness(SessionId)` gives the highest value,
  // which is at most `best`. Zero rules a member out.
  template <class Fitness>
  const Subscriber* Choose(GroupId id, int best, Fitness fitness) {
    Group& group = groups_[id];
    const Subscriber* chosen = nullptr;
    int highest = 0;
    for (size_t i = 0; i < group.members.size() && highest < best; ++i) {
      const Subscriber& member = group.members[(group.turn + i) % group.members.size()];
      const int value = fitness(member.session);
      if (value > highest) chosen = &member;
      highest = std::max(highest, value);
    }
    if (chosen != nullptr) group.turn = (chosen - group.members.data() + 1) % group.members.size();
    return chosen;
  }
  // Names a shared filter, also after a restart. Never zero.
  uint64_t FingerprintOf(GroupId id) const { return groups_[id].fingerprint; }

  void EncodeSession(SessionId session, StateEncoder& out) const;

 private:
  struct Group {
    std::vector<Subscriber> members;
    std::string share;  // Empty if the filter is not shared.
    NodeId node{};
    size_t turn = 0;
    uint64_t fingerprint = 0;
    uint64_t shape = 0;
    uint32_t levels = 0;
    uint32_t text_bytes = 0;

    size_t bytes() const { return levels * kBytesPerLevel + text_bytes; }
  };
  struct PerSession {
    size_t bytes = 0;
    uint32_t count = 0;
    uint32_t shared = 0;
    uint32_t shapes = 0;
    // Its place in the matches being gathered. Stale unless that entry points back.
    uint32_t match_hint = 0;
  };
  using Positions = std::map<std::pair<SessionId, GroupId>, uint32_t>;

  std::optional<GroupId> Find(std::string_view filter) const;
  GroupId AddGroup(std::string_view filter);
  Positions::iterator Erase(Positions::iterator entry);
  void Gather(const Subscriber& subscriber, Matches& matches);

  TopicTree<std::map<std::string, GroupId, std::less<>>> tree_;  // By share name.
  Slots<GroupId, Group> groups_;
  Positions positions_;  // Where each subscription is in its group.
  std::vector<PerSession> sessions_;
  std::map<std::pair<SessionId, uint64_t>, uint32_t> shapes_;  // How many filters have each.
  size_t text_bytes_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SUBSCRIPTIONS_H_
