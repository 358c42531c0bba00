#include "core/broker/deadlines.h"

#include "core/base/check.h"

namespace dejanet::mqtt {
namespace {

// The kinds of owner take turns at the heap's slots.
constexpr uint32_t kKinds = std::variant_size_v<Deadlines::Owner>;

}  // namespace

Deadlines::Owner Deadlines::earliest_owner() const {
  const uint32_t slot = DeadlineHeap::SlotOf(heap_.top().ticket);
  const uint32_t id = slot / kKinds;
  const Owner owners[kKinds] = {PeerId{id}, ListenerId{id}, SessionId{id}};
  return owners[slot % kKinds];
}

void Deadlines::Set(Owner owner, Time deadline) {
  const auto kind = static_cast<uint32_t>(owner.index());
  const uint32_t slot =
      std::visit([](auto id) { return static_cast<uint32_t>(id); }, owner) * kKinds + kind;
  const bool wanted = deadline != kNever;
  if (slot >= present_.size()) {
    if (!wanted) return;
    present_.resize(slot + 1);
    DEJANET_CHECK(slot < DeadlineHeap::kMaxSlots && heap_.ReserveSlots(slot + 1));
  }
  const DeadlineHeap::Entry entry{deadline, DeadlineHeap::Ticket(kind, slot)};
  if (present_[slot]) {
    wanted ? heap_.Update(entry) : heap_.Remove(slot);
  } else if (wanted) {
    heap_.Push(entry);
  }
  present_[slot] = wanted;
}

}  // namespace dejanet::mqtt
