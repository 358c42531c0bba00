#include "core/mqtt/id_set.h"

#include <algorithm>

namespace dejanet::mqtt {
namespace {

uint32_t WordOf(uint16_t id) { return id / 32U; }
uint32_t BitOf(uint16_t id) { return uint32_t{1} << (id % 32U); }

}  // namespace

size_t SparseArray::PositionOf(uint32_t index) const {
  const auto before = [&](const Entry& entry) { return entry.index < index; };
  return static_cast<size_t>(std::partition_point(entries_.begin(), entries_.end(), before) -
                             entries_.begin());
}

uint32_t SparseArray::Get(uint32_t index) const {
  const size_t at = PositionOf(index);
  return at < entries_.size() && entries_[at].index == index ? entries_[at].value : 0;
}

bool SparseArray::Set(uint32_t index, uint32_t value) {
  const size_t at = PositionOf(index);
  const bool stored = at < entries_.size() && entries_[at].index == index;
  if (value == 0) {
    if (stored) entries_.Erase(at);
    return true;
  }
  if (!stored) {
    if (!entries_.PushBack({})) return false;
    for (size_t i = entries_.size() - 1; i > at; --i) entries_[i] = entries_[i - 1];
  }
  entries_[at] = {index, value};
  return true;
}

void SparseArray::Encode(StateEncoder& out) const {
  out.Add(entries_.size());
  for (const Entry& entry : entries_) out.Add(entry.index, entry.value);
}

bool IdSet::Contains(uint16_t id) const { return (bits_.Get(WordOf(id)) & BitOf(id)) != 0; }

bool IdSet::Insert(uint16_t id) { return bits_.Set(WordOf(id), bits_.Get(WordOf(id)) | BitOf(id)); }

bool IdSet::Erase(uint16_t id) {
  const uint32_t word = bits_.Get(WordOf(id));
  bits_.Set(WordOf(id), word & ~BitOf(id));
  return (word & BitOf(id)) != 0;
}

}  // namespace dejanet::mqtt
