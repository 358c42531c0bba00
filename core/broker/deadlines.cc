#include "dejanet/core/broker/deadlines.h"

#include "dejanet/core/base/check.h"

namespace dejanet::mqtt {

Deadlines::Owner Deadlines::earliest_owner() const {
  const uint32_t slot = DeadlineQueue::SlotOf(deadlines_.top().ticket);
  const uint32_t id = slot / kKinds;
  const Owner owners[kKinds] = {PeerId{id}, ListenerId{id}, SessionId{id}};
  return owners[slot % kKinds];
}

void Deadlines::SetSlot(uint32_t slot, Time deadline) {
  DEJANET_CHECK(deadlines_.ReserveSlots(size_t{slot} + 1));
  if (deadlines_.DeadlineOf(slot) == deadline) return;
  if (deadline == kNever) return deadlines_.Remove(slot);
  deadlines_.Set({deadline, DeadlineQueue::Ticket(slot % kKinds, slot)});
}

}  // namespace dejanet::mqtt
