#include "dejanet/model/monitors/mqtt/occasions.h"

#include <algorithm>

#include "dejanet/model/monitors/mqtt/fingerprint.h"

namespace dejanet {

uint64_t Occasions::KeyOf(PartyKind kind, Occasion occasion) {
  return shadow::Combine(kind.index() + 1, static_cast<uint64_t>(occasion));
}

// Without the statement that some causes cite.
uint64_t Occasions::KeyOf(PartyKind kind, std::string_view cause) {
  return shadow::Fingerprint(cause.substr(0, cause.find(" (")), kind.index());
}

void Occasions::AddFlaw(PartyKind kind, std::string_view cause) {
  Add(kind, Occasion::kViolationRead);
  if (!closed_) flaws_.push_back(KeyOf(kind, cause));
}

std::vector<uint64_t> Occasions::Keys() const {
  std::vector<uint64_t> keys = flaws_;
  for (size_t kind = 0; kind < PartyKind::kCount; ++kind) {
    if (reached_[kind].none()) continue;
    for (size_t bit = 0; bit < reached_[kind].size(); ++bit) {
      if (reached_[kind][bit]) keys.push_back(KeyOf(PartyKind::At(kind), Occasion(bit)));
    }
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

}  // namespace dejanet
