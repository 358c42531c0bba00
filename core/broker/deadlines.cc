#include "core/broker/deadlines.h"

#include "core/base/check.h"

namespace dejanet::mqtt {
namespace {

// The kinds of owner take turns at the queue's slots.
constexpr uint32_t kKinds = std::variant_size_v<Deadlines::Owner>;

}  // namespace

Deadlines::Owner Deadlines::earliest_owner() const {
  const uint32_t slot = DeadlineQueue::SlotOf(deadlines_.top().ticket);
  const uint32_t id = slot / kKinds;
  const Owner owners[kKinds] = {PeerId{id}, ListenerId{id}, SessionId{id}};
  return owners[slot % kKinds];
}

void Deadlines::Set(Owner owner, Time deadline) {
  const auto kind = static_cast<uint32_t>(owner.index());
  const uint32_t slot =
      std::visit([](auto id) { return static_cast<uint32_t>(id); }, owner) * kKinds + kind;
  DEJANET_CHECK(deadlines_.ReserveSlots(size_t{slot} + 1));
  if (deadlines_.DeadlineOf(slot) == deadline) return;
  if (deadline == kNever) return deadlines_.Remove(slot);
  deadlines_.Set({deadline, DeadlineQueue::Ticket(kind, slot)});
}

}  // namespace dejanet::mqtt
