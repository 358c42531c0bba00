#include "core/broker/deadlines.h"

#include "core/base/check.h"

namespace dejanet::mqtt {
namespace {

// The kinds of owner take turns at the queue's slots.
constexpr uint32_t kKinds = std::variant_size_v<Deadlines::Owner>;

uint32_t SlotFor(Deadlines::Owner owner) {
  const uint32_t id = std::visit([](auto typed) { return static_cast<uint32_t>(typed); }, owner);
  return id * kKinds + static_cast<uint32_t>(owner.index());
}

}  // namespace

Deadlines::Owner Deadlines::earliest_owner() const {
  const uint32_t slot = DeadlineQueue::SlotOf(deadlines_.top().ticket);
  const uint32_t id = slot / kKinds;
  const Owner owners[kKinds] = {PeerId{id}, ListenerId{id}, SessionId{id}};
  return owners[slot % kKinds];
}

void Deadlines::Prefetch(Owner owner) const { deadlines_.Prefetch(SlotFor(owner)); }

void Deadlines::Set(Owner owner, Time deadline) {
  const auto kind = static_cast<uint32_t>(owner.index());
  const uint32_t slot = SlotFor(owner);
  DEJANET_CHECK(deadlines_.ReserveSlots(size_t{slot} + 1));
  if (deadlines_.DeadlineOf(slot) == deadline) return;
  if (deadline == kNever) return deadlines_.Remove(slot);
  deadlines_.Set({deadline, DeadlineQueue::Ticket(kind, slot)});
}

}  // namespace dejanet::mqtt
