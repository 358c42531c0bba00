// What dejanet's broker and client promise the monitors, given their settings.

#ifndef DEJANET_SCENARIOS_NODES_PROMISES_H_
#define DEJANET_SCENARIOS_NODES_PROMISES_H_

#include "core/broker/settings.h"
#include "model/monitors/promise.h"
#include "scenarios/client_settings.h"

namespace dejanet {

BrokerPromise PromiseOf(const mqtt::BrokerSettings& settings);
ClientPromise PromiseOf(const ClientSettings& settings);
// Leaves `zone`, the zone's number, to the caller.
LimitsPromise LimitsOf(const mqtt::BrokerSettings& settings,
                       const mqtt::ListenerSettings& listener);
// The longest that any limiter may make a client wait for one token.
Duration LongestRefill(const mqtt::BrokerSettings& settings);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_PROMISES_H_
