#include "dejanet/model/explore/trail.h"

#include <algorithm>
#include <iterator>

namespace dejanet::explore {

void Trail::Add(uint64_t first_parent, std::span<const Origin> origins) {
  if (origins.empty()) return;
  runs_.push_back({origins_.size(), first_parent});
  origins_.insert(origins_.end(), origins.begin(), origins.end());
}

std::vector<uint32_t> Trail::ChoicesTo(uint64_t state) const {
  std::vector<uint32_t> choices;
  while (state != kNoParent) {
    const Run& run = *std::prev(std::ranges::upper_bound(runs_, state, {}, &Run::first_state));
    const auto origin = static_cast<uint32_t>(origins_[state]);
    choices.push_back(origin / kMostParents);
    state = run.first_parent + origin % kMostParents;
  }
  std::ranges::reverse(choices);
  return choices;
}

}  // namespace dejanet::explore
