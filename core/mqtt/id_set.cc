#include "dejanet/core/mqtt/id_set.h"

#include <algorithm>

namespace dejanet::mqtt {
namespace {

uint32_t WordOf(uint16_t id) { return id / 32U; }
uint32_t BitOf(uint16_t id) { return uint32_t{1} << (id % 32U); }

}  // namespace

size_t IdSet::PositionOf(uint32_t index) const {
  const auto before = [&](const Word& word) { return word.index < index; };
  return static_cast<size_t>(std::partition_point(words_.begin(), words_.end(), before) -
                             words_.begin());
}

uint32_t IdSet::Get(uint32_t index) const {
  const size_t at = PositionOf(index);
  return at < words_.size() && words_[at].index == index ? words_[at].value : 0;
}

bool IdSet::Set(uint32_t index, uint32_t value) {
  const size_t at = PositionOf(index);
  const bool stored = at < words_.size() && words_[at].index == index;
  if (value == 0) {
    if (stored) words_.Erase(at);
    return true;
  }
  if (!stored) {
    if (!words_.PushBack({})) return false;
    for (size_t i = words_.size() - 1; i > at; --i) words_[i] = words_[i - 1];
  }
  words_[at] = {index, value};
  return true;
}

void IdSet::Encode(StateEncoder& out) const {
  out.Add(words_.size());
  for (const Word& word : words_) out.Add(word.index, word.value);
}

bool IdSet::Contains(uint16_t id) const { return (Get(WordOf(id)) & BitOf(id)) != 0; }

bool IdSet::Insert(uint16_t id) { return Set(WordOf(id), Get(WordOf(id)) | BitOf(id)); }

bool IdSet::Erase(uint16_t id) {
  const uint32_t word = Get(WordOf(id));
  Set(WordOf(id), word & ~BitOf(id));
  return (word & BitOf(id)) != 0;
}

}  // namespace dejanet::mqtt
