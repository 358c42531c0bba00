// The earliest deadline of each connection, session and listener.

#ifndef DEJANET_CORE_BROKER_DEADLINES_H_
#define DEJANET_CORE_BROKER_DEADLINES_H_

#include <cstdint>
#include <variant>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/ids.h"
#include "dejanet/core/loop/deadline_queue.h"

namespace dejanet::mqtt {

class Deadlines {
 public:
  using Owner = std::variant<PeerId, ListenerId, SessionId>;

  Time earliest() const { return deadlines_.earliest(); }
  // Whose that is. In a tie, connections come first, by id, and sessions last.
  Owner earliest_owner() const;

  // kNever takes the owner's deadline away.
  void Set(auto owner, Time deadline) { SetSlot(SlotFor(owner), deadline); }
  void Prefetch(PeerId peer) const { deadlines_.Prefetch(SlotFor(peer)); }

 private:
  // The kinds of owner take turns at the queue's slots.
  static constexpr uint32_t kKinds = std::variant_size_v<Owner>;

  static uint32_t SlotFor(auto owner) {
    return static_cast<uint32_t>(owner) * kKinds + static_cast<uint32_t>(Owner(owner).index());
  }
  void SetSlot(uint32_t slot, Time deadline);

  DeadlineQueue deadlines_{Heap()};
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_DEADLINES_H_
