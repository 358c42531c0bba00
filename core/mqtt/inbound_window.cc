#include "core/mqtt/inbound_window.h"

#include <algorithm>
#include <utility>

namespace dejanet::mqtt {
namespace {

uint32_t BlockOf(uint16_t packet_id) { return packet_id / 32U; }
uint32_t BitOf(uint16_t packet_id) { return uint32_t{1} << (packet_id % 32U); }

}  // namespace

size_t InboundWindow::PositionOf(uint16_t packet_id) const {
  const auto before = [&](const Block& block) { return block.number < BlockOf(packet_id); };
  return static_cast<size_t>(std::partition_point(held_.begin(), held_.end(), before) -
                             held_.begin());
}

bool InboundWindow::Holds(uint16_t packet_id) const {
  const size_t at = PositionOf(packet_id);
  return at < held_.size() && held_[at].number == BlockOf(packet_id) &&
         (held_[at].bits & BitOf(packet_id)) != 0;
}

InboundWindow::Verdict InboundWindow::Admit(Qos qos, uint16_t packet_id, WindowLog* log) {
  if (qos == Qos::kAtMostOnce) return Verdict::kNew;
  if (qos == Qos::kExactlyOnce && Holds(packet_id)) return Verdict::kRepeat;
  if (window_ != 0 && used_ >= window_) return Verdict::kOverrun;
  if (qos == Qos::kExactlyOnce) {
    const size_t at = PositionOf(packet_id);
    if (at == held_.size() || held_[at].number != BlockOf(packet_id)) {
      if (!held_.PushBack({BlockOf(packet_id), 0})) return Verdict::kOutOfMemory;
      for (size_t i = held_.size() - 1; i > at; --i) std::swap(held_[i], held_[i - 1]);
    }
    held_[at].bits |= BitOf(packet_id);
    Tell(log, WindowChange::kHeld, packet_id);
  }
  ++used_;
  return Verdict::kNew;
}

bool InboundWindow::Release(uint16_t packet_id, WindowLog* log) {
  if (!Holds(packet_id)) return false;
  Tell(log, WindowChange::kForgotten, packet_id);
  const size_t at = PositionOf(packet_id);
  held_[at].bits &= ~BitOf(packet_id);
  if (held_[at].bits == 0) held_.Erase(at);
  used_ -= used_ > 0 ? 1 : 0;
  return true;
}

void InboundWindow::TellOfEach(WindowLog& log, WindowChange change) const {
  for (const Block& block : held_) {
    for (uint32_t bit = 0; bit < 32; ++bit) {
      if ((block.bits >> bit & 1) != 0) log.OnChange(change, block.number * 32 + bit);
    }
  }
}

Error InboundWindow::Restore(WindowChange change, uint32_t packet_id) {
  if (packet_id == 0 || packet_id > UINT16_MAX) return Error::kDamaged;
  const auto id = static_cast<uint16_t>(packet_id);
  if (change == WindowChange::kForgotten) {
    Release(id);
  } else if (Admit(Qos::kExactlyOnce, id) == Verdict::kOutOfMemory) {
    return Error::kOutOfMemory;
  }
  used_ = 0;
  return Error::kNone;
}

void InboundWindow::Encode(StateEncoder& out) const {
  out.Add(window_, used_, held_.size());
  for (const Block& block : held_) out.Add(block.number, block.bits);
}

}  // namespace dejanet::mqtt
