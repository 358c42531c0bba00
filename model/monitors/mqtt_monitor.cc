#include "model/monitors/mqtt_monitor.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/prefetch.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"
#include "model/monitors/mqtt/world.h"

namespace dejanet {

using shadow::kNone;
using shadow::LinkOf;
using shadow::Party;
using shadow::Scene;
using shadow::Socket;

class MqttMonitor::State : public shadow::World {
 public:
  Party& Add(uint32_t index, std::string_view name, const ClientPromise& promise) {
    if (index >= parties.size()) parties.resize(index + size_t{1});
    Party& party = parties[index];
    // What its open sockets have queued was sent under the old window.
    if (party.promise.window != promise.window) {
      for (const uint32_t socket : party.sockets) sockets[socket].window_known = false;
    }
    // New settings may have it close connections.
    party.disturbed |= party.is_broker();
    party.name = name;
    party.promise = promise;
    party.keeps_books = party.is_broker() || promise.reports_application_events;
    return party;
  }

  // Empty for a party that is not judged.
  std::optional<Scene> SceneOf(const Moment& at) {
    if (at.party >= parties.size()) return std::nullopt;
    Party& party = parties[at.party];
    if (party.promise.conduct == Conduct::kUnjudged) return std::nullopt;
    return Scene{{party.name, at.clock, at.verdicts}, *this, party, at.party};
  }

  // Also empty if the socket is not open.
  std::optional<Scene> SceneOf(const Moment& at, uint32_t socket) {
    if (socket >= sockets.size() || sockets[socket].party != at.party) return std::nullopt;
    return SceneOf(at);
  }

  std::optional<Scene> ApplicationSceneOf(const Moment& at) {
    std::optional<Scene> scene = SceneOf(at);
    if (scene && (scene->party.is_broker() || !scene->party.keeps_books)) scene.reset();
    return scene;
  }

  std::optional<Scene> BrokerSceneOf(const Moment& at) {
    std::optional<Scene> scene = SceneOf(at);
    if (scene && !scene->party.is_broker()) scene.reset();
    return scene;
  }
};

namespace {

bool JudgesBackoff(const Party& party) {
  return (party.strict() || party.promise.keeps_to_backoff) && !party.is_broker() && !party.stopped;
}

uint64_t KeyOf(const MessageView& message) {
  return shadow::MessageKey(message.topic, message.payload);
}

bool IsOvercrowded(const Scene& broker, uint32_t listener) {
  const uint32_t most = broker.broker().limiter.max_connections(listener);
  if (most == 0 || broker.party.sockets.size() <= most) return false;
  return std::ranges::count_if(broker.party.sockets, [&](uint32_t socket) {
           return broker.world.sockets[socket].listener == listener;
         }) > most;
}

void CloseSocket(const Scene& scene, uint32_t index, ClosedBy by) {
  Party& party = scene.party;
  Socket& socket = scene.world.sockets[index];
  if (socket.session != kNone) LeaveSession(LinkOf(scene, index), by == ClosedBy::kParty);
  if (party.is_broker()) {
    scene.broker().qos0_read -= socket.qos0_read;
    scene.broker().limiter.Closed(scene, index, by == ClosedBy::kParty);
  }
  party.sockets[socket.place] = party.sockets.back();
  scene.world.sockets[party.sockets.back()].place = socket.place;
  party.sockets.pop_back();
  socket = Socket();
}

void EndProcess(const Scene& scene, bool cleanly) {
  ProcessEnded(scene, cleanly);
  scene.party.backoff = {};
  if (scene.party.is_broker()) scene.broker().limiter = {};
}

}  // namespace

std::span<const Rule* const> MqttMonitor::Rules() { return shadow::kMqttRules; }

MqttMonitor::MqttMonitor() : state_(std::make_unique<State>()) {}
MqttMonitor::MqttMonitor(const MqttMonitor& other)
    : state_(std::make_unique<State>(*other.state_)) {}
MqttMonitor::MqttMonitor(MqttMonitor&& other) noexcept = default;
MqttMonitor::~MqttMonitor() = default;

MqttMonitor& MqttMonitor::operator=(MqttMonitor other) noexcept {
  state_.swap(other.state_);
  return *this;
}

void MqttMonitor::AddBroker(uint32_t party, std::string_view name, const BrokerPromise& promise) {
  Party& added = state_->Add(party, name,
                             {.conduct = promise.conduct,
                              .durability = promise.durability,
                              .window = promise.window,
                              .slack = promise.slack});
  if (added.broker == kNone) {
    added.broker = static_cast<uint32_t>(state_->brokers.size());
    state_->brokers.emplace_back();
  }
  state_->brokers[added.broker].max_session_expiry = promise.max_session_expiry;
}

void MqttMonitor::AddClient(uint32_t party, std::string_view name, const ClientPromise& promise) {
  Party& added = state_->Add(party, name, promise);
  if (added.session == kNone) added.session = state_->sessions.Add({.key = 1});
}

void MqttMonitor::AttemptStarted(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene || !JudgesBackoff(scene->party)) return;
  const ClientPromise& promise = scene->party.promise;
  scene->party.backoff.AttemptStarted(*scene, promise.backoff, promise.slack);
  scene->party.backoff.ExpectPatience(at.clock, promise.connect_timeout);
}

void MqttMonitor::AttemptAbandoned(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (scene && JudgesBackoff(scene->party)) scene->party.backoff.AttemptAbandoned(*scene);
}

void MqttMonitor::AttemptFailed(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene || !JudgesBackoff(scene->party)) return;
  scene->party.backoff.AttemptEnded(at.clock, scene->party.promise.backoff);
}

void MqttMonitor::Opened(const Moment& at, uint32_t socket, uint32_t listener) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  if (socket >= state_->sockets.size()) state_->sockets.resize(socket + size_t{1});
  Socket& opened = state_->sockets[socket];
  DEJANET_CHECK(opened.party == kNone);
  if (scene->party.left_in_haste == socket) scene->party.left_in_haste = kNone;
  opened.party = at.party;
  opened.listener = listener;
  opened.place = static_cast<uint32_t>(scene->party.sockets.size());
  scene->party.sockets.push_back(socket);
  if (scene->party.is_broker() && scene->broker().limiter.active()) {
    scene->broker().limiter.Accepted(at.clock, socket, listener, IsOvercrowded(*scene, listener));
  }
}

void MqttMonitor::Read(const Moment& at, uint32_t socket, std::string_view bytes) {
  if (const auto scene = state_->SceneOf(at, socket)) BytesRead(*scene, socket, bytes);
}

void MqttMonitor::Wrote(const Moment& at, uint32_t socket, std::string_view bytes) {
  if (const auto scene = state_->SceneOf(at, socket)) BytesWritten(*scene, socket, bytes);
}

void MqttMonitor::WriteBlocked(const Moment& at, uint32_t socket) {
  if (!state_->SceneOf(at, socket)) return;
  state_->sockets[socket].blocked = state_->sockets[socket].was_blocked = true;
  state_->sockets[socket].starved_since = kNever;
}

void MqttMonitor::WriteResumed(const Moment& at, uint32_t socket) {
  const auto scene = state_->SceneOf(at, socket);
  if (!scene) return;
  JudgeSilence(*scene, socket);
  state_->sockets[socket].blocked = false;
}

void MqttMonitor::Closed(const Moment& at, uint32_t socket, ClosedBy by) {
  const auto scene = state_->SceneOf(at, socket);
  if (!scene) return;
  const Socket& open = state_->sockets[socket];
  const bool left_normally = open.said_goodbye && !open.gave_reason && !scene->party.is_broker();
  if (left_normally && by == ClosedBy::kParty &&
      at.clock < After(open.duty_since, scene->party.promise.slack)) {
    scene->party.left_in_haste = socket;
  }
  FinishedWriting(at, socket, by);
  AttemptFailed(at);
}

void MqttMonitor::FinishedWriting(const Moment& at, uint32_t socket, ClosedBy by) {
  const auto scene = state_->SceneOf(at, socket);
  if (!scene) return;
  // A client may have met the stream's end long before it closes.
  if (by == ClosedBy::kParty || scene->party.is_broker()) JudgeSilence(*scene, socket);
  if (scene->party.is_broker()) PublishDueWills(*scene);
  CloseSocket(*scene, socket, by);
}

void MqttMonitor::OutputDiscarded(const Moment& at, uint32_t socket, uint64_t count) {
  const auto scene = state_->SceneOf(at);
  if (!scene || scene->party.left_in_haste != socket) return;
  scene->Broken(shadow::kDisconnectLost,
                "closed straight after its DISCONNECT while the broker was still sending, so its "
                "kernel reset the connection and discarded the last ",
                count, " bytes that it had written");
}

void MqttMonitor::SawSignOfLife(const Moment& at, uint32_t socket) {
  const auto scene = state_->SceneOf(at, socket);
  if (!scene) return;
  JudgeSilence(*scene, socket);
  Socket& open = state_->sockets[socket];
  if (scene->party.is_broker()) open.active = at.clock;
  open.pinged = kNever;
}

Opening MqttMonitor::OpeningOf(uint32_t socket) const {
  if (socket >= state_->sockets.size() || state_->sockets[socket].party == kNone)
    return Opening::kJudged;
  const Socket& open = state_->sockets[socket];
  const Party& party = state_->parties[open.party];
  const shadow::PacketStream& stream = party.is_broker() ? open.in : open.out;
  // dejanet's broker has to turn it away, and that is judged.
  if (stream.is_mqtt31() && !party.strict()) return Opening::kMqtt31;
  return open.session != kNone || stream.garbled() ? Opening::kJudged : Opening::kUnfinished;
}

void MqttMonitor::PublishAccepted(const Moment& at, const MessageView& message) {
  if (const auto scene = state_->ApplicationSceneOf(at)) {
    shadow::PublishAccepted(*scene, message.topic, message.payload, message.qos, message.expiry);
  }
}

void MqttMonitor::PublishCompleted(const Moment& at, const MessageView& message) {
  const auto scene = state_->ApplicationSceneOf(at);
  if (scene && message.qos > 0) shadow::PublishCompleted(*scene, message.topic, KeyOf(message));
}

void MqttMonitor::PublishFailed(const Moment& at, const MessageView& message) {
  const auto scene = state_->ApplicationSceneOf(at);
  if (scene) shadow::PublishFailed(*scene, KeyOf(message));
}

void MqttMonitor::MessageDelivered(const Moment& at, const MessageView& message) {
  const auto scene = state_->ApplicationSceneOf(at);
  if (scene) shadow::MessageDelivered(*scene, message.topic, KeyOf(message));
}

void MqttMonitor::MessageDropped(const Moment& at, std::string_view client_id,
                                 const MessageView& message, bool queue_full) {
  const auto scene = state_->BrokerSceneOf(at);
  if (scene) shadow::MessageDropped(*scene, client_id, KeyOf(message), queue_full);
}

void MqttMonitor::LimitsUpdated(const Moment& at, uint32_t listener, const LimitsPromise& limits) {
  const auto scene = state_->BrokerSceneOf(at);
  if (scene && scene->party.strict()) scene->broker().limiter.Update(at.clock, listener, limits);
}

void MqttMonitor::Started(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  // It may have made promises while it drained.
  if (std::exchange(scene->party.stopped, false)) ProcessEnded(*scene, /*cleanly=*/true);
  scene->party.backoff = {};
  if (scene->party.is_broker()) RestartExpiry(*scene);
}

void MqttMonitor::Stopped(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  scene->party.stopped = true;
  EndProcess(*scene, /*cleanly=*/true);
}

void MqttMonitor::Crashed(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  if (scene->party.is_broker()) LoseTrackOfWills(*scene, /*only_delayed=*/false);
  while (!scene->party.sockets.empty()) {
    CloseSocket(*scene, scene->party.sockets.back(), ClosedBy::kPeerOrNetwork);
  }
  scene->party.stopped = false;
  EndProcess(*scene, /*cleanly=*/false);
  // Its monotonic clock starts anew.
  ExpiryClockStepped(*scene);
  if (scene->party.is_broker()) scene->broker().recent.Clear();
  scene->party.disturbed = true;
}

void MqttMonitor::ClockStepped(const Moment& at) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  scene->party.disturbed = true;
  scene->party.backoff.ClockStepped();
  for (const uint32_t socket : scene->party.sockets) state_->sockets[socket].untimed = true;
  ExpiryClockStepped(*scene);
  if (scene->party.is_broker()) scene->broker().limiter.ClockStepped(at.clock);
}

void MqttMonitor::Stalled(const Moment& at, Duration left) {
  const auto scene = state_->SceneOf(at);
  if (!scene) return;
  scene->party.disturbed = true;
  scene->party.awake_by = left == kForever ? kNever : After(at.clock, left);
  scene->party.backoff.Stalled();
}

void MqttMonitor::InputLost(const Moment& at) {
  if (const auto scene = state_->SceneOf(at)) scene->party.backoff.LoseCount();
}

void MqttMonitor::Settled(const Moment& at) const {
  const auto scene = state_->SceneOf(at);
  if (!scene || scene->party.stopped) return;
  const Party& party = scene->party;
  party.backoff.Settled(*scene, party.promise.backoff, party.promise.slack);
  if (party.is_broker()) {
    PublishDueWills(*scene);
    JudgeShares(*scene);
  }
  for (const uint32_t index : party.sockets) {
    JudgeSilence(*scene, index);
    const Socket& socket = state_->sockets[index];
    if (socket.session == kNone || socket.blocked || socket.in.garbled() || socket.out.garbled()) {
      continue;
    }
    const shadow::Link link = LinkOf(*scene, index);
    if (party.is_broker()) JudgeRequests(link);
    if (!link.established() || socket.said_goodbye || socket.heard_goodbye) continue;
    JudgeSender(link);
    JudgeReceiver(link);
  }
}

void MqttMonitor::Prefetch(uint32_t party, uint32_t socket, int hops) const {
  if (party >= state_->parties.size() || socket >= state_->sockets.size()) return;
  const Socket& open = state_->sockets[socket];
  if (hops == 0) {
    PrefetchBytes(&state_->parties[party], 1);
    state_->messages.PrefetchScope(party * 2);
    return PrefetchObject(open);
  }
  if (open.session == kNone) return;
  const shadow::Session& session = state_->sessions[open.session];
  if (hops == 1) return PrefetchBetween(&session, &session.inbox);
  if (hops > 2) return;
  const auto& outbox = session.outbox.entries();
  if (!outbox.empty()) PrefetchObject(state_->messages[outbox.front().message]);
  if (!session.flights.empty()) PrefetchObject(session.flights.front());
}

void MqttMonitor::Encode(StateEncoder& out) const { state_->Encode(out); }

}  // namespace dejanet
