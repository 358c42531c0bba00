// The machine's time, settings, listeners and encoding.

#include "dejanet/core/broker/broker_machine.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <tuple>
#include <utility>
#include <variant>

#include "dejanet/core/base/check.h"

namespace dejanet::mqtt {
namespace {

constexpr Duration kAcceptPause = std::chrono::milliseconds(100);
constexpr Duration kWarningInterval = std::chrono::minutes(1);

WindowLimits WindowLimitsOf(const BrokerSettings& settings) {
  const auto window = static_cast<uint16_t>(settings.max_inflight_messages);
  return {.max_inflight_messages = window == UINT16_MAX ? uint16_t{0} : window,
          .max_inflight_bytes = static_cast<uint32_t>(settings.max_inflight_bytes),
          .max_queued_messages = static_cast<uint32_t>(settings.max_queued_messages),
          .max_queued_bytes = static_cast<uint32_t>(settings.max_queued_bytes),
          .queue_qos0_messages = settings.queue_qos0_messages};
}

auto FieldsOf(const WindowLimits& limits) {
  return std::tuple(limits.max_inflight_messages, limits.max_inflight_bytes,
                    limits.max_queued_messages, limits.max_queued_bytes,
                    limits.queue_qos0_messages);
}

size_t LimitOf(int64_t setting) { return setting == 0 ? SIZE_MAX : static_cast<size_t>(setting); }

}  // namespace

// Only a machine with `persistence` asks, and it cannot do without.
RecordSink& BrokerSink::Records() { std::abort(); }

BrokerMachine::Policy BrokerMachine::Policy::Of(const BrokerSettings& settings) {
  const int timeout = settings.connect_timeout;
  const size_t memory = LimitOf(settings.memory_limit.value_or(kDefaultMemoryLimit));
  return {.max_packet_size = static_cast<uint32_t>(
              std::min<size_t>(LimitOf(settings.max_packet_size), kMaxPacketSize)),
          .connect_timeout = timeout == 0 ? kForever : std::chrono::seconds(timeout),
          .max_keepalive = static_cast<uint16_t>(settings.max_keepalive),
          .max_topic_alias = static_cast<uint16_t>(settings.max_topic_alias),
          .max_sessions = std::min<size_t>(LimitOf(settings.max_sessions), kMaxSessions),
          .max_subscriptions = LimitOf(settings.max_subscriptions),
          .max_payload_size = LimitOf(settings.message_size_limit),
          .max_client_bytes = LimitOf(settings.max_client_bytes),
          .memory_limit = memory,
          .retained = {LimitOf(settings.max_retained_messages),
                       std::min(LimitOf(settings.max_retained_bytes), memory / 2)},
          .retain_available = settings.retain_available,
          .allow_anonymous = AllowsAnonymous(settings),
          .check_retain_source = settings.check_retain_source};
}

void BrokerMachine::Policy::Encode(StateEncoder& out) const {
  out.Add(max_packet_size, connect_timeout, max_keepalive, max_topic_alias, max_sessions,
          max_subscriptions, retained.messages, retained.bytes, retain_available, allow_anonymous);
  out.Add(max_payload_size, max_client_bytes, memory_limit, check_retain_source);
}

BrokerMachine::BrokerMachine(const BrokerSettings& settings, Time now, Allocator& allocator)
    : allocator_(&allocator), now_(now), persistent_(settings.persistence) {
  Configure(settings);
}

void BrokerMachine::Begin(Time now, BrokerSink& sink) {
  sink_ = &sink;
  call_.recorder.reset();
  matching_steps_ = 0;
  skew_ = std::max(skew_, now_ - now);
  now_ = now + skew_;
}

// Returns whether a limiter has changed.
bool BrokerMachine::Configure(const BrokerSettings& settings) {
  DEJANET_CHECK(Validate(settings).ok());
  window_limits_ = WindowLimitsOf(settings);
  policy_ = Policy::Of(settings);
  access_ = settings.access;
  const bool changed = limits_.Configure(settings, now_);
  listeners_.resize(limits_.listener_count());
  for (const ListenerSettings& listener : ListenersOf(settings)) {
    Listener& own = listeners_[static_cast<size_t>(IdOf(listener))];
    own.max_connections = listener.max_connections;
    own.max_qos = static_cast<Qos>(listener.max_qos);
  }
  return changed;
}

void BrokerMachine::Update(const BrokerSettings& settings, Time now, BrokerSink& sink) {
  Begin(now, sink);
  const bool windows_changed = FieldsOf(WindowLimitsOf(settings)) != FieldsOf(window_limits_);
  const bool access_changed =
      settings.access != access_ || AllowsAnonymous(settings) != policy_.allow_anonymous;
  const std::shared_ptr<const AccessControl> old_access = access_;
  const bool limiters_changed = Configure(settings);
  if (access_changed) ExpelUnauthorized(old_access.get());
  if (limiters_changed) {
    for (uint32_t i = 0; i < listeners_.size(); ++i) OnDue(ListenerId{i});
    for (const PeerId id : std::exchange(held_up_, {})) {
      LeaveLine(id);
      Unthrottle(id);
      Deliver(*PeerOf(id).session);
      Schedule(id);
    }
  }
  if (!windows_changed) return;
  for (const auto& [client_id, id] : session_ids_) {
    sessions_[id].outbox.set_limits(window_limits_);
    Deliver(id);
  }
}

ListenerId BrokerMachine::IdOf(const ListenerSettings& listener) const {
  return limits_.FindListener(listener).value();
}

void BrokerMachine::OnAccept(ListenerId listener, PeerId peer, Time now, BrokerSink& sink) {
  Begin(now, sink);
  DEJANET_CHECK(static_cast<size_t>(listener) < listeners_.size() && !IsOpen(peer));
  Listener& own = listeners_[static_cast<size_t>(listener)];
  if (own.max_connections > 0 && own.connections >= own.max_connections) {
    ++stats_.connections_refused;
    sink.Close(peer);
    return WarnAbout(listener, "max_connections has been reached");
  }
  std::optional<Limits::Account> account = limits_.Admit(listener, now_);
  if (!account) {
    ++stats_.connections_refused;
    sink.Close(peer);
    return PauseAccepting(listener);
  }
  ++stats_.connections_accepted;
  ++stats_.connections;
  ++own.connections;
  const auto index = static_cast<size_t>(peer);
  if (index >= peers_.size()) peers_.resize(index + 1);
  peers_[index] = Peer{.account = std::move(*account),
                       .max_received_size = policy_.max_packet_size,
                       .silent_at = After(now_, policy_.connect_timeout)};
  Schedule(peer);
}

void BrokerMachine::PauseAccepting(ListenerId id) {
  Listener& listener = listeners_[static_cast<size_t>(id)];
  listener.accept_at = After(now_, kAcceptPause);
  deadlines_.Set(id, listener.accept_at);
  sink_->SetAcceptingPaused(id, true);
  WarnAbout(id, "listener_accept_throttled_due_to_quota_exceeded");
}

void BrokerMachine::WarnAbout(ListenerId id, std::string_view problem) {
  Listener& listener = listeners_[static_cast<size_t>(id)];
  if (now_ < listener.next_warning) return;
  listener.next_warning = After(now_, kWarningInterval);
  sink_->OnLog(LogLevel::kWarning,
               std::string(problem) + ": port " + std::to_string(limits_.PortOf(id)));
}

void BrokerMachine::OnDue(ListenerId id) {
  if (std::exchange(listeners_[static_cast<size_t>(id)].accept_at, kNever) == kNever) return;
  deadlines_.Set(id, kNever);
  sink_->SetAcceptingPaused(id, false);
}

void BrokerMachine::OnTime(Time now, BrokerSink& sink) {
  Begin(now, sink);
  retained_.RemoveExpired(now_);
  while (deadlines_.earliest() <= now_) {
    const Deadlines::Owner owner = deadlines_.earliest_owner();
    if (const auto* peer = std::get_if<PeerId>(&owner)) {
      OnDue(*peer);
    } else if (const auto* listener = std::get_if<ListenerId>(&owner)) {
      OnDue(*listener);
    } else {
      RunDueSessions();
    }
  }
}

void BrokerMachine::Stop(Time now, BrokerSink& sink) {
  Begin(now, sink);
  limits_.OnListenersStopped();
  for (uint32_t i = 0; i < listeners_.size(); ++i) OnDue(ListenerId{i});
  for (uint32_t i = 0; i < peers_.size(); ++i) {
    if (peers_[i]) Expel(PeerId{i}, {Reason::kServerShuttingDown, "the broker is stopping"});
  }
}

BrokerStats BrokerMachine::stats() const {
  BrokerStats stats = stats_;
  stats.sessions = sessions_.size();
  stats.subscriptions = subscriptions_.size();
  stats.retained = retained_.size();
  return stats;
}

BrokerBacklog BrokerMachine::backlog() const {
  BrokerBacklog backlog{.messages = gate_.shut() ? 1U : 0U};
  for (const std::optional<Peer>& peer : peers_) {
    if (!peer || !peer->session) continue;
    const OutboundWindow& window = sessions_[*peer->session].outbox.window();
    backlog.messages += window.unacknowledged() + window.queued();
    backlog.paused_connections += peer->paused() ? 1 : 0;
  }
  return backlog;
}

BrokerLevels BrokerMachine::levels(Time now) const {
  BrokerLevels levels{.bytes = bytes(),
                      .tokens = limits_.limiters().SharedTokens(std::max(now_, now + skew_))};
  for (const SessionId id : sessions_.Ids())
    levels.queued_messages += sessions_[id].outbox.window().queued();
  return levels;
}

const Session* BrokerMachine::FindSession(std::string_view client_id) const {
  const auto entry = session_ids_.find(client_id);
  return entry == session_ids_.end() ? nullptr : &sessions_[entry->second];
}

void BrokerMachine::Encode(StateEncoder& out) const {
  // Deadlines are on the machine's own clock, so they need an encoder on that clock.
  Buffer bytes(Heap());
  DEJANET_CHECK(bytes.Reserve(512) != nullptr);
  StateEncoder own(bytes, std::max(now_, out.now() + skew_));
  std::apply([&](auto... fields) { own.Add(fields...); }, FieldsOf(window_limits_));
  own.Add(persistent_, storage_failed_, gate_, policy_, access_ != nullptr, limits_);
  retained_.Encode(own, /*with_sources=*/access_ != nullptr);
  for (const Listener& listener : listeners_) {
    own.Add(listener.accept_at, listener.max_connections, listener.max_qos);
  }
  own.Add(stats_.connections, session_ids_.size());
  for (size_t i = 0; i < peers_.size(); ++i) {
    if (!peers_[i]) continue;
    own.Add(i, *peers_[i]);
    limits_.EncodeAccount(peers_[i]->account, own);
  }
  for (const auto& [client_id, id] : session_ids_) {
    own.Add(sessions_[id]);
    subscriptions_.EncodeSession(id, own);
  }
  out.Add(bytes.view());
}

}  // namespace dejanet::mqtt
