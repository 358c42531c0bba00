#include "dejanet/core/mqtt/inbound_window.h"

namespace dejanet::mqtt {

InboundWindow::Verdict InboundWindow::Admit(Qos qos, uint16_t packet_id, WindowLog* log) {
  if (qos == Qos::kAtMostOnce) return Verdict::kNew;
  if (qos == Qos::kExactlyOnce && Holds(packet_id)) return Verdict::kRepeat;
  if (window_ != 0 && used_ >= window_) return Verdict::kOverrun;
  if (qos == Qos::kExactlyOnce && !Hold(packet_id, log)) return Verdict::kOutOfMemory;
  ++used_;
  return Verdict::kNew;
}

bool InboundWindow::Hold(uint16_t packet_id, WindowLog* log) {
  if (!held_.Insert(packet_id)) return false;
  if (log != nullptr) log->OnHeld(packet_id, DigestOf(packet_id));
  return true;
}

bool InboundWindow::Release(uint16_t packet_id, WindowLog* log) {
  held_.SetNumber(packet_id, 0);
  if (!held_.Erase(packet_id)) return false;
  Tell(log, WindowChange::kForgotten, packet_id);
  used_ -= used_ > 0 ? 1 : 0;
  return true;
}

void InboundWindow::Save(WindowLog& log) const {
  held_.ForEach([&](uint32_t id) { log.OnHeld(id, DigestOf(static_cast<uint16_t>(id))); });
}

Error InboundWindow::Restore(WindowChange change, uint32_t packet_id, uint32_t digest) {
  if (packet_id == 0 || packet_id > UINT16_MAX) return Error::kDamaged;
  const auto id = static_cast<uint16_t>(packet_id);
  if (change == WindowChange::kHeld) {
    return SetDigest(id, digest) && Hold(id) ? Error::kNone : Error::kOutOfMemory;
  }
  Release(id);
  return Error::kNone;
}

void InboundWindow::Encode(StateEncoder& out) const { out.Add(window_, used_, held_); }

}  // namespace dejanet::mqtt
