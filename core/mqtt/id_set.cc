#include "core/mqtt/id_set.h"

#include <algorithm>
#include <utility>

namespace dejanet::mqtt {
namespace {

uint32_t BlockOf(uint16_t id) { return id / 32U; }
uint32_t BitOf(uint16_t id) { return uint32_t{1} << (id % 32U); }

}  // namespace

size_t IdSet::PositionOf(uint16_t id) const {
  const auto before = [&](const Block& block) { return block.number < BlockOf(id); };
  return static_cast<size_t>(std::partition_point(blocks_.begin(), blocks_.end(), before) -
                             blocks_.begin());
}

bool IdSet::Contains(uint16_t id) const {
  const size_t at = PositionOf(id);
  return at < blocks_.size() && blocks_[at].number == BlockOf(id) &&
         (blocks_[at].bits & BitOf(id)) != 0;
}

bool IdSet::Insert(uint16_t id) {
  const size_t at = PositionOf(id);
  if (at == blocks_.size() || blocks_[at].number != BlockOf(id)) {
    if (!blocks_.PushBack({BlockOf(id), 0})) return false;
    for (size_t i = blocks_.size() - 1; i > at; --i) std::swap(blocks_[i], blocks_[i - 1]);
  }
  blocks_[at].bits |= BitOf(id);
  return true;
}

bool IdSet::Erase(uint16_t id) {
  if (!Contains(id)) return false;
  const size_t at = PositionOf(id);
  blocks_[at].bits &= ~BitOf(id);
  if (blocks_[at].bits == 0) blocks_.Erase(at);
  return true;
}

void IdSet::Encode(StateEncoder& out) const {
  out.Add(blocks_.size());
  for (const Block& block : blocks_) out.Add(block.number, block.bits);
}

}  // namespace dejanet::mqtt
