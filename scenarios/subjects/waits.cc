#include "dejanet/scenarios/subjects/waits.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>

namespace dejanet {
namespace {

constexpr Duration kRetransmission = std::chrono::milliseconds(200);

// The time for `amount`, where each `interval` allows `portion` of it. At most ten years.
Duration TimeFor(uint64_t amount, uint64_t portion, Duration interval) {
  constexpr Duration kLongest = std::chrono::years(10);
  const __int128 time = __int128{interval.count()} * (amount / portion + 1);
  return Duration(static_cast<int64_t>(std::min<__int128>(time, kLongest.count())));
}

}  // namespace

Duration LongestRefill(const mqtt::BrokerSettings& settings, uint64_t size) {
  Duration longest{};
  const auto include = [&](uint64_t tokens, std::initializer_list<LimiterOptions> limiters) {
    for (const auto& [rate, burst] : limiters) {
      if (!rate.is_set()) continue;
      // A packet larger than the rate waits for the next grant of its burst, and may leave a debt.
      longest = std::max({longest, burst.interval, TimeFor(tokens, rate.tokens, rate.interval)});
    }
  };
  for (const mqtt::ZoneSettings& zone : settings.zones) {
    include(0, {zone.max_conn, zone.messages});
    include(size, {zone.bytes});
  }
  for (const mqtt::ListenerSettings& listener : settings.listeners) {
    include(
        0, {listener.max_conn, listener.messages, listener.subscribes, listener.delivery_messages});
    include(size, {listener.bytes, listener.delivery_bytes});
  }
  return longest;
}

bool LimitsInput(const mqtt::BrokerSettings& settings) {
  const auto limits = [](const auto& scope) {
    return scope.messages.rate.is_set() || scope.bytes.rate.is_set();
  };
  return std::ranges::any_of(settings.zones, limits) ||
         std::ranges::any_of(settings.listeners, limits);
}

Duration LongestTransfer(const LinkOptions& link, uint64_t size) {
  const Duration trip =
      link.latency + link.jitter + (link.loss.possible() ? kRetransmission : Duration::zero());
  const Duration on_the_wire = link.bandwidth == 0
                                   ? Duration::zero()
                                   : TimeFor(size, link.bandwidth, std::chrono::seconds(1));
  return TimeFor(size, link.buffer, trip) + on_the_wire;
}

}  // namespace dejanet
