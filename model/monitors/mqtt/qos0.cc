#include "dejanet/model/monitors/mqtt/qos0.h"

#include <algorithm>
#include <utility>

#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// A broker may shed QoS 0 messages from a backlog this long, whatever its queue limit.
constexpr size_t kLongBacklog = 64;

void DoubtMessagesOf(const Link& broker) {
  if (broker.socket.receiver.qos0_read() > 0) broker.world.messages.Disown(broker.socket_index);
}

}  // namespace

bool Qos0Check::ActsOnWhatItReads(const Link& broker) {
  const Socket& socket = broker.socket;
  return broker.established() && !socket.protocol.ending() && !socket.connection.was_blocked() &&
         !broker.Hindered(broker.socket_index) && !broker.party.process.stopped();
}

void Qos0Check::SocketBlocked(const Link& broker) {
  if (broker.socket.connection.was_blocked()) return;
  DoubtMessagesOf(broker);
  broker.socket.receiver.HoldQos0(broker);
  if (broker.current()) broker.session.qos0.Interrupted(broker.session.outbox);
}

void Qos0Check::SocketClosed(const Link& broker) {
  const Socket& socket = broker.socket;
  const bool had_time = broker.Overdue(socket.attachment.last_read(), Duration::zero());
  if (!had_time || socket.protocol.must_close()) DoubtMessagesOf(broker);
}

void Qos0Check::Accepted(const Link& broker, bool session_present) {
  if (broker.socket.connection.was_blocked()) return;
  // A broker may put a session's subscriptions back a little after it has answered.
  const bool at_once = !session_present || broker.promises(Promise::kActsOnReceipt);
  reachable_since_ = at_once ? broker.now : After(broker.now, broker.party.promise.slack);
}

void Qos0Check::Interrupted(Ledger& outbox) {
  reachable_since_ = kNever;
  if (std::exchange(has_owed_, false)) outbox.ReleaseFleeting();
}

bool Qos0Check::Owe(const Context& broker, const Session& session, const Message& message,
                    Time since) {
  if (!ReachableSince(since) || message.ambiguous) return false;
  const bool behind =
      session.sender.unfinished() > 0 || session.outbox.entries().size() >= kLongBacklog;
  if (behind && !broker.promises(Promise::kReportsDrops)) return false;
  has_owed_ = true;
  return true;
}

bool Qos0Check::MayRepeat(const Context& broker, const Message& message, mqtt::Qos sent_at) {
  return sent_at == mqtt::Qos::kAtMostOnce && message.qos == mqtt::Qos::kAtLeastOnce &&
         !broker.promises(Promise::kOrderlyResends);
}

void Qos0Check::NoteRepeatable(uint64_t key) {
  Queue<uint64_t>& keys = repeatable_.Mutable();
  if (keys.size() == kManyMessages) keys.PopFront();
  keys.Push(key);
}

bool Qos0Check::IsRepeatable(uint64_t key) const {
  return repeatable_->Any([key](uint64_t each) { return each == key; });
}

void Qos0Check::Encode(StateEncoder& out, const Party& party, bool has_wills) const {
  const Time long_ago = out.now() - (has_wills ? party.tolerance() : Duration::zero());
  out.Add(std::max(reachable_since_, long_ago), *repeatable_);
}

}  // namespace dejanet::shadow
