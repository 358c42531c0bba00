#include "dejanet/core/broker/memory_guard.h"

#include <chrono>

namespace dejanet::mqtt {
namespace {

constexpr Duration kLongestStall = std::chrono::seconds(5);
constexpr Duration kSearchInterval = std::chrono::seconds(1);

}  // namespace

void* MemoryGuard::Allocate(size_t size) {
  void* block = source_->Allocate(size);
  if (block != nullptr) memory_.messages += size;
  return block;
}

void MemoryGuard::Free(void* block, size_t size) {
  memory_.messages -= size;
  source_->Free(block, size);
}

void MemoryGuard::SetUnread(Buffers& buffers, size_t size, bool logged_in) {
  if (!buffers.logged_in) before_login_ -= buffers.unread;
  const size_t kept = size == 0 ? 0 : std::max(size, buffers.unread);
  memory_.unread += kept - std::exchange(buffers.unread, kept);
  buffers.logged_in |= logged_in;
  if (!buffers.logged_in) before_login_ += buffers.unread;
}

void MemoryGuard::Forget(Buffers& buffers) {
  SetUnread(buffers, 0, /*logged_in=*/false);
  SetUnsent(buffers, 0);
}

void MemoryGuard::AcceptPresentUse(const BrokerMachine& machine) {
  const size_t limit = machine.memory_limit();
  ceiling_ = Total(machine) > limit ? Total(machine) + limit / 4 : limit;
}

void MemoryGuard::Enforce(BrokerMachine& machine, Time now, BrokerSink& sink) {
  const Call call{machine, now, sink};
  const size_t limit = machine.memory_limit();
  if (before_login_ > limit / 16) CloseStrangers(call);
  if (machine.RationsBuffers(memory_)) CloseStalled(call);
  const size_t total = Total(machine);
  if (ceiling_ > limit) ceiling_ = std::clamp(total + limit / 4, limit, ceiling_);
  if (total > ceiling_) Shed(call);
}

std::vector<MemoryGuard::Buffers*> MemoryGuard::BuffersBySize() const {
  std::vector<Buffers*> all = list_buffers_();
  std::erase_if(all, [](const Buffers* each) { return each->unread + each->unsent == 0; });
  std::ranges::sort(all, {}, [](const Buffers* each) {
    return std::pair(each->unread + each->unsent, each->peer);
  });
  return all;
}

void MemoryGuard::Close(const Call& call, Buffers& buffers, const char* cause) {
  call.machine.Dismiss(buffers.peer, cause, call.now, call.sink);
  buffers.connection->Close();
  Forget(buffers);
}

// Here and below it frees more than it must, so that it seldom has to search.
void MemoryGuard::CloseStrangers(const Call& call) {
  std::vector<Buffers*> all = BuffersBySize();
  for (; !all.empty() && before_login_ > call.machine.memory_limit() / 32; all.pop_back()) {
    if (all.back()->logged_in) continue;
    Close(call, *all.back(), "unfinished CONNECT packets have filled their share of memory_limit");
  }
}

// Otherwise clients that never read would keep everybody's large messages waiting.
void MemoryGuard::CloseStalled(const Call& call) {
  // The clock may have gone back.
  if (call.now < next_search_ && call.now >= next_search_ - kSearchInterval) return;
  next_search_ = After(call.now, kSearchInterval);
  for (Buffers* buffers : list_buffers_()) {
    if (buffers->unsent == 0 || call.now - buffers->moved_at < kLongestStall) continue;
    Close(call, *buffers, "it does not read, and memory is short");
  }
}

void MemoryGuard::Shed(const Call& call) {
  const size_t limit = call.machine.memory_limit();
  const auto over = [&] { return Total(call.machine) > ceiling_ - limit / 16; };
  // Closing a connection loses nothing that a lasting session has acknowledged.
  std::vector<Buffers*> all = BuffersBySize();
  for (; !all.empty() && over() && memory_.unread + memory_.unsent > limit / 8; all.pop_back()) {
    Close(call, *all.back(), "memory_limit has been reached, and its buffers are the largest");
  }
  if (Total(call.machine) <= ceiling_) return;
  auto sessions = call.machine.SessionsBySize();
  for (; !sessions.empty() && over(); sessions.pop_back()) {
    call.machine.Evict(sessions.back().second, call.now, call.sink);
  }
}

}  // namespace dejanet::mqtt
