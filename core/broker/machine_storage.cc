// The machine's persistence: what it records, and what follows a commit.

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "dejanet/core/broker/broker_machine.h"

namespace dejanet::mqtt {
namespace {

// Writes each message once, however many sessions hold it.
class SnapshotWriter final : public BrokerWriter {
 public:
  using BrokerWriter::BrokerWriter;
  using BrokerWriter::NumberOf;

  uint32_t NumberOf(const Message& message) override {
    const auto [entry, is_new] =
        numbers_.try_emplace(message.topic().data(), static_cast<uint32_t>(numbers_.size()));
    if (is_new) WriteMessage(entry->second, message);
    return entry->second;
  }

 private:
  std::unordered_map<const char*, uint32_t> numbers_;  // Never iterated.
};

}  // namespace

void BrokerMachine::Recorder::OnQueued(const Outgoing& outgoing) {
  gate_->OnRecord();
  BrokerWriter::OnQueued(outgoing);
}

void BrokerMachine::Recorder::OnChange(WindowChange change, uint32_t number) {
  gate_->OnRecord();
  BrokerWriter::OnChange(change, number);
}

void BrokerMachine::Recorder::OnHeld(uint32_t packet_id, uint32_t digest) {
  gate_->OnRecord();
  BrokerWriter::OnHeld(packet_id, digest);
}

BrokerWriter& BrokerMachine::Writer() {
  if (!call_.recorder) {
    call_.recorder.emplace(sink_->Records(), WallOffset(now_, sink_->WallNow()), gate_);
  }
  return *call_.recorder;
}

BrokerWriter& BrokerMachine::Record() {
  gate_.OnRecord();
  return Writer();
}

// Of a session that ends with its connection, only a will is worth keeping.
void BrokerMachine::RecordSession(SessionId id) {
  if (!persistent_) return;
  Session& session = sessions_[id];
  if (!IsDurable(id) && std::exchange(session.stored, false)) Record().WriteEnded(id);
  if (!IsDurable(id) && !session.will) return;
  session.stored = true;
  Record().WriteSession(id, session);
}

// For a message whose subscribers are in `matches_`.
bool BrokerMachine::HasRoomToStore(const Publish& publish) {
  constexpr size_t kBytesPerCopy = 32;
  if (!persistent_) return true;
  const size_t copies =
      matches_.shared.size() + std::ranges::count_if(matches_.sessions, [&](const auto& match) {
        return match.qos != Qos::kAtMostOnce && IsDurable(match.session);
      });
  const bool queued = copies > 0 && publish.qos != Qos::kAtMostOnce;
  if (!queued && (!publish.retain || publish.payload.empty())) return true;
  return sink_->HasRoomToStore(publish.topic.size() + publish.payload.size() +
                               publish.properties.bytes().size() + copies * kBytesPerCopy);
}

void BrokerMachine::Save(RecordSink& out, Time now, WallTime wall_now) const {
  SnapshotWriter writer(out, WallOffset(std::max(now_, now + skew_), wall_now));
  retained_.ForEach([&](const RetainedMessage& retained) { writer.WriteRetained(retained); });
  for (const auto& [client_id, id] : session_ids_) {
    const Session& session = sessions_[id];
    if (session.stored) writer.WriteSession(id, session);
    if (!IsDurable(id)) continue;
    for (const auto& [filter, subscriber] : subscriptions_.Of(id)) {
      writer.WriteSubscribed(filter, subscriber);
    }
    WindowLog& log = *writer.For(static_cast<uint32_t>(id));
    session.outbox.window().Save(log);
    session.inbound.Save(log);
  }
}

void BrokerMachine::OnCommitted(Time now, BrokerSink& sink) {
  Begin(now, sink);
  storage_failed_ = false;
  std::vector<PeerId> relieved;
  gate_.EndCommit([&](PeerId id, std::string_view packet) {
    if (packet.empty()) return sink.Close(id);
    const bool has_room = sink.Send(id, packet);
    if (!IsOpen(id)) return;
    Peer& peer = PeerOf(id);
    if (peer.congested && (relieved.empty() || relieved.back() != id)) relieved.push_back(id);
    peer.blocked = !has_room;
    peer.congested |= peer.blocked;
  });
  for (const PeerId id : relieved) Relieve(id);
}

void BrokerMachine::OnCommitFailed(Time now, BrokerSink& sink) {
  Begin(now, sink);
  // What was held must never go out, so no session's connection can go on. The others have nothing
  // held, and their CONNECT will be told why it is refused.
  gate_.OnRecord();
  for (uint32_t i = 0; i < peers_.size(); ++i) {
    if (!peers_[i] || !peers_[i]->session) continue;
    Close(PeerId{i}, "was closed: the journal cannot be written", LogLevel::kInfo);
  }
  const auto close_only = [&](PeerId id, std::string_view packet) {
    if (packet.empty()) sink.Close(id);
  };
  gate_.EndCommit(close_only);
  gate_.BeginCommit();
  gate_.EndCommit(close_only);
  gate_.OnRecord();
  storage_failed_ = true;
}

}  // namespace dejanet::mqtt
