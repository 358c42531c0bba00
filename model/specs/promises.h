// What dejanet's broker and client promise the monitors, given their settings.

#ifndef DEJANET_MODEL_SPECS_PROMISES_H_
#define DEJANET_MODEL_SPECS_PROMISES_H_

#include <cstdint>

#include "dejanet/core/broker/settings.h"
#include "dejanet/core/client/backoff.h"
#include "dejanet/model/monitors/promise.h"

namespace dejanet::specs {

template <class Settings>
WindowPromise WindowOf(const Settings& settings) {
  return {static_cast<uint32_t>(settings.max_inflight_messages),
          static_cast<uint64_t>(settings.max_inflight_bytes),
          static_cast<uint32_t>(settings.max_queued_messages),
          static_cast<uint64_t>(settings.max_queued_bytes)};
}

BackoffPromise CurveOf(const mqtt::BackoffOptions& options);
// `promise`, with the limits and the durability that the settings ask for.
BrokerPromise PromiseOf(const mqtt::BrokerSettings& settings,
                        BrokerPromise promise = {.conduct = Conduct::kDejanet});
// Leaves `zone`, the zone's number, to the caller.
LimitsPromise LimitsOf(const mqtt::BrokerSettings& settings,
                       const mqtt::ListenerSettings& listener);

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_PROMISES_H_
