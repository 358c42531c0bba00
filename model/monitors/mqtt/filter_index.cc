#include "dejanet/model/monitors/mqtt/filter_index.h"

#include <algorithm>

#include "dejanet/model/monitors/mqtt/fingerprint.h"

namespace dejanet::shadow {
namespace {

constexpr uint64_t kRoot = Combine(1, 0);

// Calls `visit` on each level, empty ones too.
void ForEachLevel(std::string_view path, auto visit) {
  for (size_t start = 0, end = 0; start <= path.size(); start = ++end) {
    while (end < path.size() && path[end] != '/') ++end;
    visit(std::string_view(path.data() + start, end - start));
  }
}

}  // namespace

void FilterIndex::Add(std::string_view filter, uint32_t subscription) {
  uint64_t path = kRoot;
  ForEachLevel(filter, [&](std::string_view level) {
    ++nodes_[path].filters_through[EdgeOf(level)];
    path = Follow(path, level);
  });
  std::vector<uint32_t>& subscriptions = nodes_[path].subscriptions;
  places_.resize(std::max<size_t>(places_.size(), subscription + size_t{1}));
  places_[subscription] = static_cast<uint32_t>(subscriptions.size());
  subscriptions.push_back(subscription);
}

void FilterIndex::Remove(std::string_view filter, uint32_t subscription) {
  uint64_t path = kRoot;
  ForEachLevel(filter, [&](std::string_view level) {
    --nodes_.Find(path)->filters_through[EdgeOf(level)];
    Prune(path);
    path = Follow(path, level);
  });
  std::vector<uint32_t>& subscriptions = nodes_.Find(path)->subscriptions;
  subscriptions[places_[subscription]] = subscriptions.back();
  places_[subscriptions.back()] = places_[subscription];
  subscriptions.pop_back();
  Prune(path);
}

void FilterIndex::Match(std::string_view topic, std::vector<uint32_t>& found) {
  const Node* root = nodes_.Find(kRoot);
  if (root == nullptr) return;
  cursors_.push_back({kRoot, root});
  bool wildcards = !topic.starts_with('$');  // MQTT-4.7.2-1
  const auto descend = [&](uint64_t path) {
    if (const Node* node = nodes_.Find(path)) cursors_.push_back({path, node});
  };
  size_t first = 0;  // The cursors from here on are at the current level.
  ForEachLevel(topic, [&](std::string_view level) {
    for (const size_t end = cursors_.size(); first < end; ++first) {
      const auto [path, node] = cursors_[first];
      if (wildcards && node->filters_through[kAllLevels] > 0) Collect(Follow(path, "#"), found);
      if (wildcards && node->filters_through[kOneLevel] > 0) descend(Follow(path, "+"));
      if (node->filters_through[kLiteral] > 0) descend(Follow(path, level));
    }
    wildcards = true;
  });
  for (; first < cursors_.size(); ++first) {
    const auto [path, node] = cursors_[first];
    found.insert(found.end(), node->subscriptions.begin(), node->subscriptions.end());
    if (node->filters_through[kAllLevels] > 0) Collect(Follow(path, "#"), found);
  }
  cursors_.clear();
}

FilterIndex::Edge FilterIndex::EdgeOf(std::string_view level) {
  if (level.size() != 1) return kLiteral;
  return level[0] == '+' ? kOneLevel : level[0] == '#' ? kAllLevels : kLiteral;
}

uint64_t FilterIndex::Follow(uint64_t path, std::string_view level) {
  const Edge edge = EdgeOf(level);
  return edge == kLiteral ? Fingerprint(level, path) : Combine(path, edge);
}

void FilterIndex::Prune(uint64_t path) {
  const Node& node = *nodes_.Find(path);
  const auto& through = node.filters_through;
  if (node.subscriptions.empty() && (through[0] | through[1] | through[2]) == 0) nodes_.Erase(path);
}

void FilterIndex::Collect(uint64_t path, std::vector<uint32_t>& found) const {
  const std::vector<uint32_t>& subscriptions = nodes_.Find(path)->subscriptions;
  found.insert(found.end(), subscriptions.begin(), subscriptions.end());
}

}  // namespace dejanet::shadow
