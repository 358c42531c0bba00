#include "core/broker/subscriptions.h"

#include <algorithm>
#include <string>

namespace dejanet::mqtt {

bool Subscriptions::Add(SessionId session, std::string_view filter,
                        const SubscriptionOptions& options) {
  const NodeId node = tree_.FindOrAdd(filter);
  std::vector<Subscriber>& subscribers = tree_[node];
  const auto [entry, is_new] = positions_.try_emplace({session, node}, subscribers.size());
  if (is_new) subscribers.emplace_back();
  subscribers[entry->second] = {session, options.qos, options.no_local,
                                options.retain_as_published};
  match_hints_.resize(std::max(match_hints_.size(), static_cast<size_t>(session) + 1));
  return is_new;
}

Subscriptions::Positions::iterator Subscriptions::Erase(Positions::iterator entry) {
  const NodeId node = entry->first.second;
  std::vector<Subscriber>& subscribers = tree_[node];
  positions_.at({subscribers.back().session, node}) = entry->second;
  subscribers[entry->second] = subscribers.back();
  subscribers.pop_back();
  tree_.Prune(node);
  return positions_.erase(entry);
}

bool Subscriptions::Remove(SessionId session, std::string_view filter) {
  const std::optional<NodeId> node = tree_.Find(filter);
  const auto entry = node ? positions_.find({session, *node}) : positions_.end();
  if (entry == positions_.end()) return false;
  Erase(entry);
  return true;
}

void Subscriptions::RemoveAll(SessionId session) {
  auto entry = positions_.lower_bound({session, NodeId::kRoot});
  while (entry != positions_.end() && entry->first.first == session) entry = Erase(entry);
}

void Subscriptions::Match(std::string_view topic, SessionId publisher,
                          std::vector<Subscriber>& matches) {
  matches.clear();
  tree_.VisitFiltersMatching(topic, [&](NodeId node) {
    for (const Subscriber& subscriber : tree_[node]) {
      if (subscriber.no_local && subscriber.session == publisher) continue;
      uint32_t& hint = match_hints_[static_cast<size_t>(subscriber.session)];
      if (hint < matches.size() && matches[hint].session == subscriber.session) {
        matches[hint].qos = std::max(matches[hint].qos, subscriber.qos);
        matches[hint].retain_as_published |= subscriber.retain_as_published;
      } else {
        hint = static_cast<uint32_t>(matches.size());
        matches.push_back(subscriber);
      }
    }
  });
}

void Subscriptions::EncodeSession(SessionId session, StateEncoder& out) const {
  std::map<std::string, Subscriber> by_filter;
  for (auto entry = positions_.lower_bound({session, NodeId::kRoot});
       entry != positions_.end() && entry->first.first == session; ++entry) {
    const NodeId node = entry->first.second;
    by_filter.emplace(tree_.PathOf(node), tree_[node][entry->second]);
  }
  out.Add(by_filter.size());
  for (const auto& [filter, subscriber] : by_filter) {
    out.Add(filter, subscriber.qos, subscriber.no_local, subscriber.retain_as_published);
  }
}

}  // namespace dejanet::mqtt
