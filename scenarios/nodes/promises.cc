#include "scenarios/nodes/promises.h"

#include <algorithm>
#include <initializer_list>

namespace dejanet {

ClientPromise PromiseOf(const ClientSettings& settings) {
  return {.conduct = Conduct::kDejanet,
          .durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone,
          .window = specs::WindowOf(settings),
          .backoff = specs::CurveOf(settings.backoff)};
}

Duration LongestRefill(const mqtt::BrokerSettings& settings) {
  Duration longest{};
  const auto include = [&](std::initializer_list<LimiterOptions> limiters) {
    for (const LimiterOptions& each : limiters) {
      // A packet larger than the rate waits for the next grant of its burst.
      longest = std::max({longest, each.rate.interval, each.burst.interval});
    }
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
