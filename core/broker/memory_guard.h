// Counts the memory that a broker spends outside its machine, and holds the whole to
// `memory_limit`.
//
// The machine stops each client at its share. Many clients together can still pass the limit, and
// then those who hold the most lose their connections or, as a last resort, their sessions.

#ifndef DEJANET_CORE_BROKER_MEMORY_GUARD_H_
#define DEJANET_CORE_BROKER_MEMORY_GUARD_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/loop/connection.h"

namespace dejanet::mqtt {

// As the machine's allocator, it must outlive every message.
class MemoryGuard final : public Allocator {
 public:
  // What one connection's buffers take. A buffer keeps its largest size until it has emptied.
  struct Buffers {
    Connection* connection = nullptr;
    PeerId peer{};
    bool logged_in = false;
    size_t unread = 0;
    size_t unsent = 0;
    Time moved_at;  // When it last wrote, or had nothing to write.
  };

  MemoryGuard(Allocator& source, std::function<std::vector<Buffers*>()> list_buffers)
      : source_(&source), list_buffers_(std::move(list_buffers)) {}

  void* Allocate(size_t size) override;
  void Free(void* block, size_t size) override;

  void SetUnread(Buffers& buffers, size_t size, bool logged_in);
  void SetUnsent(Buffers& buffers, size_t size) {
    const size_t kept = size == 0 ? 0 : std::max(size, buffers.unsent);
    memory_.unsent += kept - std::exchange(buffers.unsent, kept);
  }
  void Forget(Buffers& buffers);

  const OwnersMemory& memory() const { return memory_; }

  // After loading a journal or changing the limit: what is held already is not taken away.
  void AcceptPresentUse(const BrokerMachine& machine);
  // To follow each call of the machine.
  void Enforce(BrokerMachine& machine, Time now, BrokerSink& sink);

 private:
  struct Call {
    BrokerMachine& machine;
    Time now;
    BrokerSink& sink;
  };

  size_t Total(const BrokerMachine& machine) const {
    return machine.bytes() + memory_.messages + memory_.unread + memory_.unsent;
  }
  // The largest is last.
  std::vector<Buffers*> BuffersBySize() const;
  void Close(const Call& call, Buffers& buffers, const char* cause);
  void CloseStrangers(const Call& call);
  void CloseStalled(const Call& call);
  void Shed(const Call& call);

  Allocator* source_;
  std::function<std::vector<Buffers*>()> list_buffers_;
  OwnersMemory memory_;
  size_t before_login_ = 0;         // Of the unread bytes.
  size_t ceiling_ = 0;              // The limit, or more while the use is coming down to it.
  Time next_search_ = Time::min();  // For stalled connections.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_MEMORY_GUARD_H_
