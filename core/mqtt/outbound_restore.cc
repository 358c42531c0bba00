// Saving an outbound window, and rebuilding it from its log.

#include <utility>

#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {
namespace {

bool MoveFront(Deque<Outgoing>& from, Deque<Outgoing>& to) {
  if (!to.PushBack(from.front())) return false;
  from.PopFront();
  return true;
}

}  // namespace

void OutboundWindow::Save(WindowLog& log) const {
  ForEach([&](const Outgoing& outgoing) {
    if (outgoing.qos == Qos::kAtMostOnce) return;
    log.OnQueued(outgoing);
    if (outgoing.packet_id == 0) return;
    log.OnChange(WindowChange::kSent, outgoing.packet_id);
    if (!outgoing.dup) log.OnChange(WindowChange::kRenewed, outgoing.packet_id);
    if (outgoing.released) log.OnChange(WindowChange::kReleased, outgoing.packet_id);
  });
  for (uint32_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].retired) log.OnChange(WindowChange::kRetired, i + 1);
  }
}

Error OutboundWindow::Restore(WindowChange change, uint32_t number) {
  if (change == WindowChange::kDropped) return RestoreDrop(number);
  if (number == 0 || number > max_packet_id_) return Error::kDamaged;
  const auto id = static_cast<uint16_t>(number);
  while (slots_.size() < id) {
    if (!slots_.PushBack({})) return Error::kOutOfMemory;
  }
  Slot& slot = At(id);
  if (change == WindowChange::kDone || change == WindowChange::kRetired) {
    if (slot.outgoing.message) Unlink(id);
    slot.retired = change == WindowChange::kRetired;
    return Error::kNone;
  }
  if (!slot.outgoing.message) {
    if (change != WindowChange::kSent || queued() == 0) return Error::kDamaged;
    peeked_overtaken_ = !overtaken_.empty();
    Link(id, PopQueued(nullptr));
    slot.due = true;
  }
  slot.outgoing.dup = change != WindowChange::kRenewed;
  slot.outgoing.released |= change == WindowChange::kReleased;
  return Error::kNone;
}

// One sweep for expired messages drops them in order, so with `overtaken_` holding those that it
// has passed, the replay takes no longer than the sweep did.
Error OutboundWindow::RestoreDrop(uint32_t position) {
  if (position >= queued()) return Error::kDamaged;
  if (position != 0 && position < overtaken_.size()) {
    while (!queue_.empty()) {
      if (!MoveFront(queue_, overtaken_)) return Error::kOutOfMemory;
    }
    std::swap(queue_, overtaken_);
  }
  while (overtaken_.size() < position) {
    if (!MoveFront(queue_, overtaken_)) return Error::kOutOfMemory;
  }
  peeked_overtaken_ = position < overtaken_.size();
  PopQueued(nullptr);
  return Error::kNone;
}

Error OutboundWindow::FinishRestoring() {
  if (!free_ids_.Reserve(slots_.size())) return Error::kOutOfMemory;
  free_ids_.Truncate(0);
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].outgoing.message && !slots_[i].retired) FreeId(static_cast<uint16_t>(i + 1));
  }
  return queued() == 0 || !slots_.empty() || ReserveSlot() ? Error::kNone : Error::kOutOfMemory;
}

}  // namespace dejanet::mqtt
