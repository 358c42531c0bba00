#include "scenarios/nodes/promises.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>

namespace dejanet {
namespace {

RatePromise RateOf(const LimiterOptions& options) {
  const auto [rate, burst] = options.Normalized();
  return {rate.tokens, rate.interval, burst.tokens, burst.interval};
}

BackoffPromise CurveOf(const mqtt::BackoffOptions& options) {
  // A promise reads zero as the default, so "at once" is the shortest wait there is.
  if (options.retry_at_once) return {.base = Duration(1), .max = Duration(1)};
  return {.base = std::chrono::seconds(options.base_seconds),
          .max = std::chrono::seconds(options.max_seconds),
          .quadratic = options.quadratic,
          .jitter_below_percent = options.jitter ? 50U : 0U};
}

template <class Settings>
WindowPromise WindowOf(const Settings& settings) {
  return {static_cast<uint32_t>(settings.max_inflight_messages),
          static_cast<uint64_t>(settings.max_inflight_bytes),
          static_cast<uint32_t>(settings.max_queued_messages),
          static_cast<uint64_t>(settings.max_queued_bytes)};
}

}  // namespace

BrokerPromise PromiseOf(const mqtt::BrokerSettings& settings) {
  return {.conduct = Conduct::kDejanet,
          .durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone,
          .window = WindowOf(settings)};
}

ClientPromise PromiseOf(const ClientSettings& settings) {
  return {.conduct = Conduct::kDejanet,
          .durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone,
          .window = WindowOf(settings),
          .backoff = CurveOf(settings.backoff)};
}

LimitsPromise LimitsOf(const mqtt::BrokerSettings& settings,
                       const mqtt::ListenerSettings& listener) {
  const auto found = std::ranges::find(settings.zones, listener.zone, &mqtt::ZoneSettings::name);
  const mqtt::ZoneSettings zone = found == settings.zones.end() ? mqtt::ZoneSettings() : *found;
  return {.zone_max_conn = RateOf(zone.max_conn),
          .zone_messages = RateOf(zone.messages),
          .zone_bytes = RateOf(zone.bytes),
          .listener_max_conn = RateOf(listener.max_conn),
          .connection_messages = RateOf(listener.messages),
          .connection_bytes = RateOf(listener.bytes),
          .limits_delivery =
              !listener.delivery_messages.unlimited() || !listener.delivery_bytes.unlimited()};
}

Duration LongestRefill(const mqtt::BrokerSettings& settings) {
  Duration longest{};
  const auto include = [&](std::initializer_list<LimiterOptions> limiters) {
    for (const LimiterOptions& each : limiters) longest = std::max(longest, each.rate.interval);
  };
  for (const mqtt::ZoneSettings& zone : settings.zones) {
    include({zone.max_conn, zone.messages, zone.bytes});
  }
  for (const mqtt::ListenerSettings& listener : settings.listeners) {
    include({listener.max_conn, listener.messages, listener.bytes, listener.subscribes,
             listener.delivery_messages, listener.delivery_bytes});
  }
  return longest;
}

}  // namespace dejanet
