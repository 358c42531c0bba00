// The machine's memory: each client's share, and whom a shortage costs. docs/broker.md has the
// rules.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/quote.h"
#include "dejanet/core/broker/broker_machine.h"

namespace dejanet::mqtt {

bool BrokerMachine::IsShortOfMemory(const OwnersMemory& memory) const {
  return bytes() + memory.messages + memory.unread + memory.unsent > policy_.memory_limit / 4 * 3;
}

// Large clients stop growing first, which leaves the rest of the limit to the modest ones.
bool BrokerMachine::IsWithinShare(size_t bytes) const {
  return bytes < policy_.max_client_bytes &&
         (bytes < policy_.memory_limit / 64 || !IsShortOfMemory(sink_->Memory()));
}

// Sessions, subscriptions and retained messages stay, so they must leave room for traffic.
bool BrokerMachine::HasMemoryForState() const {
  return session_bytes_ + subscriptions_.bytes() + retained_.bytes() < policy_.memory_limit / 4 * 3;
}

// Each connection needs a copy of what it is sent, so one large message for many clients goes to
// some of them at a time.
bool BrokerMachine::RationsBuffers(const OwnersMemory& memory) const {
  return memory.unsent + gate_.held_bytes() > policy_.memory_limit / 16 && IsShortOfMemory(memory);
}

std::vector<std::pair<size_t, SessionId>> BrokerMachine::SessionsBySize() const {
  std::vector<std::pair<size_t, SessionId>> sizes;
  for (const SessionId id : sessions_.Ids()) {
    const Session& session = sessions_[id];
    size_t size = session.bytes() + session.outbox.overhead() + subscriptions_.BytesOf(id);
    session.outbox.window().ForEach([&](const Outgoing& outgoing) {
      size += outgoing.message.size() / outgoing.message.use_count();
    });
    sizes.emplace_back(size, id);
  }
  std::ranges::sort(sizes);
  return sizes;
}

void BrokerMachine::Dismiss(PeerId peer, const char* cause, Time now, BrokerSink& sink) {
  Begin(now, sink);
  if (IsOpen(peer)) Expel(peer, {Reason::kQuotaExceeded, cause});
}

void BrokerMachine::Evict(SessionId id, Time now, BrokerSink& sink) {
  Begin(now, sink);
  if (!sessions_.Contains(id)) return;
  const OutboundWindow& window = sessions_[id].outbox.window();
  sink.OnLog(
      LogLevel::kWarning,
      absl::StrCat("memory_limit has been reached, and client ",
                   QuoteBytes(sessions_[id].client_id), " holds the most: its session ends, with ",
                   window.queued() + window.unacknowledged(), " messages undelivered"));
  if (const std::optional<PeerId> peer = sessions_[id].peer) {
    Expel(*peer, {Reason::kQuotaExceeded, "its session held too much memory"});
  }
  if (sessions_.Contains(id)) EndSession(id);
}

}  // namespace dejanet::mqtt
