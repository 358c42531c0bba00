#include "dejanet/model/specs/promises.h"

#include <algorithm>
#include <chrono>

namespace dejanet::specs {
namespace {

RatePromise RateOf(const LimiterOptions& options) {
  const auto [rate, burst] = options.Normalized();
  return {rate.tokens, rate.interval, burst.tokens, burst.interval};
}

}  // namespace

BackoffPromise CurveOf(const mqtt::BackoffOptions& options) {
  // A promise reads zero as the default, so "at once" is the shortest wait there is.
  if (options.retry_at_once) return {.base = Duration(1), .max = Duration(1)};
  return {.base = std::chrono::seconds(options.base_seconds),
          .max = std::chrono::seconds(options.max_seconds),
          .quadratic = options.quadratic,
          .jitter_below_percent = options.jitter ? options.jitter_below_percent : 0U,
          .jitter_above_percent = options.jitter ? options.jitter_above_percent : 0U,
          .doubling = options.doubling};
}

BrokerPromise PromiseOf(const mqtt::BrokerSettings& settings, BrokerPromise promise) {
  promise.durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone;
  promise.window = WindowOf(settings);
  promise.max_payload_size = static_cast<uint32_t>(settings.message_size_limit);
  if (settings.max_keepalive != 0)
    promise.max_keepalive = std::chrono::seconds(settings.max_keepalive);
  return promise;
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
          .max_connections = static_cast<uint32_t>(listener.max_connections),
          .limits_delivery = !listener.delivery_messages.unlimited() ||
                             !listener.delivery_bytes.unlimited() ||
                             settings.memory_limit.value_or(0) > 0};
}

}  // namespace dejanet::specs
