#include "dejanet/core/broker/limits.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace dejanet::mqtt {

bool Limits::Configure(const BrokerSettings& settings, Time now) {
  bool changed = false;
  const auto set = [&](LimiterId& id, const std::string& group, std::string_view name,
                       Sharing sharing, const LimiterOptions& options) {
    const LimiterId before = std::exchange(id, limiters_.Define(group, name, sharing));
    changed |= limiters_.Configure(id, options, now) || id != before;
  };
  const std::vector<ListenerSettings> running = ListenersOf(settings);
  for (const ListenerSettings& wanted : running) {
    if (!FindListener(wanted)) listeners_.push_back({.host = wanted.host, .port = wanted.port});
    Listener& own = listeners_[static_cast<size_t>(*FindListener(wanted))];
    own.zone = wanted.zone;
    if (!own.running) Forget(own, now);
    const std::string group = "listener " + std::to_string(own.port) + " " + own.host;
    constexpr Sharing kEach = Sharing::kExclusive;
    set(own.max_conn, group, "max_conn", Sharing::kShared, wanted.max_conn);
    set(own.messages, group, "messages", kEach, wanted.messages);
    set(own.bytes, group, "bytes", kEach, wanted.bytes);
    set(own.subscribes, group, "subscribes", kEach, wanted.subscribes);
    set(own.delivery_messages, group, "delivery_messages", kEach, wanted.delivery_messages);
    set(own.delivery_bytes, group, "delivery_bytes", kEach, wanted.delivery_bytes);
  }
  for (Listener& own : listeners_) {
    own.running = std::ranges::any_of(running, [&](const auto& wanted) { return own.Is(wanted); });
    const auto found = std::ranges::find(settings.zones, own.zone, &ZoneSettings::name);
    const ZoneSettings zone = found == settings.zones.end() ? ZoneSettings{} : *found;
    const std::string group = "zone " + own.zone;
    set(own.zone_max_conn, group, "max_conn", Sharing::kShared, zone.max_conn);
    set(own.zone_messages, group, "messages", Sharing::kShared, zone.messages);
    set(own.zone_bytes, group, "bytes", Sharing::kShared, zone.bytes);
  }
  return changed;
}

// So that a listener that starts again has new limiters, even with the same options.
void Limits::Forget(const Listener& listener, Time now) {
  limiters_.Configure(listener.max_conn, {}, now);
  for (const LimiterId id : listener.exclusive()) limiters_.Configure(id, {}, now);
}

void Limits::OnListenersStopped() {
  for (Listener& listener : listeners_) listener.running = false;
}

std::optional<ListenerId> Limits::FindListener(const ListenerSettings& listener) const {
  for (size_t i = 0; i < listeners_.size(); ++i) {
    if (listeners_[i].Is(listener)) return static_cast<ListenerId>(i);
  }
  return std::nullopt;
}

std::optional<Limits::Account> Limits::Admit(ListenerId listener, Time now) {
  Account account{.listener = listener};
  const Listener& own = ListenerOf(account);
  const Demand demands[] = {{own.zone_max_conn, 1}, {own.max_conn, 1}};
  if (!limiters_.Charge(demands, account.buckets, now)) return std::nullopt;
  for (const LimiterId id : own.exclusive()) limiters_.Join(id, account.buckets, now);
  return account;
}

// The zone's two, then the connection's two.
std::array<Demand, 4> Limits::PublishDemands(const Account& account, size_t payload_size) const {
  const Listener& own = ListenerOf(account);
  return {{{own.zone_messages, 1},
           {own.zone_bytes, payload_size},
           {own.messages, 1},
           {own.bytes, payload_size}}};
}

bool Limits::TryPublish(Account& account, size_t payload_size, Time now) {
  // Otherwise small messages could for ever take the tokens that a paused connection is saving up.
  if (!lines_.empty() && FirstIn(ListenerOf(account).zone_messages)) return false;
  return limiters_.Charge(PublishDemands(account, payload_size), account.buckets, now);
}

bool Limits::TrySubscribe(Account& account, Time now) {
  const Demand demands[] = {{ListenerOf(account).subscribes, 1}};
  return limiters_.Charge(demands, account.buckets, now);
}

std::optional<Time> Limits::Await(std::span<const Demand> demands, Account& account, Time now) {
  if (limiters_.Charge(demands, account.buckets, now, Oversize::kOverdraw)) return std::nullopt;
  return limiters_.ReadyAt(demands, account.buckets, now);
}

std::optional<Time> Limits::AwaitPublish(PeerId peer, Account& account, size_t payload_size,
                                         Time now) {
  const std::array<Demand, 4> demands = PublishDemands(account, payload_size);
  const LimiterId line = demands[0].limiter;
  const bool its_turn = FirstIn(line).value_or(peer) == peer;
  const std::optional<Time> ready = its_turn ? Await(demands, account, now) : kNever;
  if (!ready || account.place) return ready;
  // Nobody stands in line, and holds others up, while their own limits would stop them anyway.
  const Time own_ready = limiters_.ReadyAt(std::span(demands).last(2), account.buckets, now);
  if (own_ready > now) return own_ready;
  account.place = Place{line, next_ticket_++};
  lines_.emplace(*account.place, peer);
  return ready;
}

std::optional<Time> Limits::AwaitDelivery(Account& account, size_t payload_size, Time now) {
  const Listener& own = ListenerOf(account);
  const Demand demands[] = {{own.delivery_messages, 1}, {own.delivery_bytes, payload_size}};
  return Await(demands, account, now);
}

std::optional<PeerId> Limits::FirstIn(LimiterId line) const {
  const auto first = lines_.lower_bound({line, 0});
  if (first == lines_.end() || first->first.line != line) return std::nullopt;
  return first->second;
}

std::optional<PeerId> Limits::LeaveLine(Account& account) {
  if (!account.place) return std::nullopt;
  const Place place = *std::exchange(account.place, std::nullopt);
  const bool was_first = lines_.lower_bound({place.line, 0})->first == place;
  lines_.erase(place);
  return was_first ? FirstIn(place.line) : std::nullopt;
}

void Limits::Encode(StateEncoder& out) const {
  out.Add(limiters_, listeners_.size(), lines_.size());
  for (const Listener& listener : listeners_) out.Add(listener.zone_messages, listener.running);
  for (const auto& [place, peer] : lines_) out.Add(place.line, peer);
}

void Limits::EncodeAccount(const Account& account, StateEncoder& out) const {
  out.Add(account.listener);
  for (const LimiterId id : ListenerOf(account).exclusive()) {
    limiters_.EncodeClient(id, account.buckets, out);
  }
}

}  // namespace dejanet::mqtt
