// The earliest deadline of each connection, session and listener.

#ifndef DEJANET_CORE_BROKER_DEADLINES_H_
#define DEJANET_CORE_BROKER_DEADLINES_H_

#include <cstdint>
#include <variant>

#include "core/base/allocator.h"
#include "core/base/time.h"
#include "core/broker/ids.h"
#include "core/loop/deadline_queue.h"

namespace dejanet::mqtt {

class Deadlines {
 public:
  using Owner = std::variant<PeerId, ListenerId, SessionId>;

  Time earliest() const { return deadlines_.earliest(); }
  // Whose that is. In a tie, connections come first, by id, and sessions last.
  Owner earliest_owner() const;

  // kNever takes the owner's deadline away.
  void Set(Owner owner, Time deadline);
  void Prefetch(Owner owner) const;

 private:
  DeadlineQueue deadlines_{Heap()};
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_DEADLINES_H_
