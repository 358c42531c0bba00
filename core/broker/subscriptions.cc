#include "dejanet/core/broker/subscriptions.h"

#include <algorithm>

namespace dejanet::mqtt {
namespace {

// FNV-1a. Journals hold its values, so it must not change.
uint64_t Fingerprint(std::string_view filter) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : filter) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash >> 1 | 1;
}

// Where a filter has +, or zero if nowhere. Filters of one shape share a path through the tree for
// any one topic, so it is the number of shapes that makes matching slow, and not that of filters.
uint64_t ShapeOf(std::string_view filter) {
  if (filter.find('+') == std::string_view::npos) return 0;
  std::string shape;
  for (Levels levels(filter); !levels.done();) shape += levels.Take() == "+" ? '+' : '.';
  return Fingerprint(shape.erase(shape.rfind('+') + 1));
}

}  // namespace

std::optional<Subscriptions::GroupId> Subscriptions::Find(std::string_view filter) const {
  const SharedFilter parts = PartsOf(filter);
  const std::optional<NodeId> node = tree_.Find(parts.filter);
  if (!node) return std::nullopt;
  const auto entry = tree_[*node].find(parts.group);
  return entry == tree_[*node].end() ? std::nullopt : std::optional(entry->second);
}

Subscriptions::GroupId Subscriptions::AddGroup(std::string_view filter) {
  const SharedFilter parts = PartsOf(filter);
  const NodeId node = tree_.FindOrAdd(parts.filter);
  const GroupId id =
      groups_.Add({.share = std::string(parts.group),
                   .node = node,
                   .fingerprint = Fingerprint(filter),
                   .shape = ShapeOf(parts.filter),
                   .levels = static_cast<uint32_t>(std::ranges::count(parts.filter, '/') + 1),
                   // A node and its parent each keep its name.
                   .text_bytes = static_cast<uint32_t>(2 * filter.size())});
  text_bytes_ += groups_[id].text_bytes;
  tree_[node].emplace(parts.group, id);
  return id;
}

bool Subscriptions::Add(std::string_view filter, const Subscriber& subscriber) {
  const std::optional<GroupId> found = Find(filter);
  const GroupId id = found ? *found : AddGroup(filter);
  std::vector<Subscriber>& members = groups_[id].members;
  const auto [entry, is_new] = positions_.try_emplace({subscriber.session, id}, members.size());
  if (is_new) members.emplace_back();
  members[entry->second] = subscriber;
  const auto index = static_cast<size_t>(subscriber.session);
  sessions_.resize(std::max(sessions_.size(), index + 1));
  if (!is_new) return false;
  ++sessions_[index].count;
  sessions_[index].shared += groups_[id].share.empty() ? 0 : 1;
  sessions_[index].bytes += groups_[id].bytes();
  const uint64_t shape = groups_[id].shape;
  if (shape != 0 && shapes_[{subscriber.session, shape}]++ == 0) ++sessions_[index].shapes;
  return true;
}

bool Subscriptions::Has(SessionId session, std::string_view filter) const {
  const std::optional<GroupId> id = Find(filter);
  return id && positions_.contains({session, *id});
}

size_t Subscriptions::CountOf(SessionId session) const {
  const auto index = static_cast<size_t>(session);
  return index < sessions_.size() ? sessions_[index].count : 0;
}

size_t Subscriptions::bytes() const {
  constexpr size_t kBytesPerSubscription = 192;
  return (tree_.node_count() - 1) * kBytesPerLevel + size() * kBytesPerSubscription + text_bytes_;
}

size_t Subscriptions::BytesOf(SessionId session) const {
  return CountOf(session) == 0 ? 0 : sessions_[static_cast<size_t>(session)].bytes;
}

bool Subscriptions::IsCheapToMatch(SessionId session, std::string_view filter) const {
  constexpr uint32_t kMostShapes = 256;
  constexpr uint32_t kMostShared = 1000;  // Each matching group costs every publish its own turn.
  if (CountOf(session) == 0) return true;
  const PerSession& own = sessions_[static_cast<size_t>(session)];
  if (own.shared >= kMostShared && IsSharedFilter(filter)) return false;
  if (own.shapes < kMostShapes) return true;
  const uint64_t shape = ShapeOf(PartsOf(filter).filter);
  return shape == 0 || shapes_.contains({session, shape});
}

Subscriptions::Positions::iterator Subscriptions::Erase(Positions::iterator entry) {
  const auto [session, id] = entry->first;
  Group& group = groups_[id];
  PerSession& own = sessions_[static_cast<size_t>(session)];
  --own.count;
  own.shared -= group.share.empty() ? 0 : 1;
  own.bytes -= group.bytes();
  if (group.shape != 0 && --shapes_.at({session, group.shape}) == 0) {
    shapes_.erase({session, group.shape});
    --own.shapes;
  }
  positions_.at({group.members.back().session, id}) = entry->second;
  group.members[entry->second] = group.members.back();
  group.members.pop_back();
  if (group.turn >= group.members.size()) group.turn = 0;
  if (group.members.empty()) {
    text_bytes_ -= group.text_bytes;
    tree_[group.node].erase(group.share);
    tree_.Prune(group.node);
    groups_.Remove(id);
  }
  return positions_.erase(entry);
}

bool Subscriptions::Remove(SessionId session, std::string_view filter) {
  const std::optional<GroupId> id = Find(filter);
  const auto entry = id ? positions_.find({session, *id}) : positions_.end();
  if (entry == positions_.end()) return false;
  Erase(entry);
  return true;
}

void Subscriptions::RemoveAll(SessionId session) {
  auto entry = positions_.lower_bound({session, GroupId{}});
  while (entry != positions_.end() && entry->first.first == session) entry = Erase(entry);
}

void Subscriptions::Gather(const Subscriber& subscriber, Matches& matches) {
  uint32_t& hint = sessions_[static_cast<size_t>(subscriber.session)].match_hint;
  if (hint >= matches.sessions.size() || matches.sessions[hint].session != subscriber.session) {
    hint = static_cast<uint32_t>(matches.sessions.size());
    return matches.sessions.push_back(subscriber);
  }
  Subscriber& merged = matches.sessions[hint];
  merged.qos = std::max(merged.qos, subscriber.qos);
  merged.retain_as_published |= subscriber.retain_as_published;
  if (merged.identifier == 0) {
    merged.identifier = subscriber.identifier;
  } else if (subscriber.identifier != 0) {
    matches.more_identifiers.emplace_back(hint, subscriber.identifier);
  }
}

size_t Subscriptions::Match(std::string_view topic, SessionId publisher, Matches& matches) {
  matches.clear();
  const size_t steps = tree_.VisitFiltersMatching(topic, [&](NodeId node) {
    for (const auto& [share, id] : tree_[node]) {
      if (!share.empty()) {
        matches.shared.push_back(id);
        continue;
      }
      for (const Subscriber& subscriber : groups_[id].members) {
        if (!subscriber.no_local || subscriber.session != publisher) Gather(subscriber, matches);
      }
    }
  });
  if (matches.more_identifiers.size() > 1) std::ranges::sort(matches.more_identifiers);
  return steps + matches.shared.size() + matches.more_identifiers.size();
}

std::map<std::string, Subscriptions::Subscriber> Subscriptions::Of(SessionId session) const {
  std::map<std::string, Subscriber> by_filter;
  for (auto entry = positions_.lower_bound({session, GroupId{}});
       entry != positions_.end() && entry->first.first == session; ++entry) {
    const Group& group = groups_[entry->first.second];
    const std::string prefix = group.share.empty() ? "" : "$share/" + group.share + "/";
    by_filter.emplace(prefix + tree_.PathOf(group.node), group.members[entry->second]);
  }
  return by_filter;
}

void Subscriptions::EncodeSession(SessionId session, StateEncoder& out) const {
  out.Add(CountOf(session));
  for (const auto& [filter, subscriber] : Of(session)) {
    out.Add(filter, subscriber.qos, subscriber.no_local, subscriber.retain_as_published,
            subscriber.identifier);
    if (!IsSharedFilter(filter)) continue;
    const GroupId id = *Find(filter);
    out.Add(positions_.at({session, id}), groups_[id].turn);
  }
}

}  // namespace dejanet::mqtt
