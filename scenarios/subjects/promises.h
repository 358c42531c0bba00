// Promises that follow from a subject's settings.

#ifndef DEJANET_SCENARIOS_SUBJECTS_PROMISES_H_
#define DEJANET_SCENARIOS_SUBJECTS_PROMISES_H_

#include <cstdint>
#include <vector>

#include "dejanet/core/broker/settings.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/scenarios/client_settings.h"

namespace dejanet {

// `promise`, with the window, durability, backoff and timeouts that the settings ask for.
ClientPromise WithSettings(ClientPromise promise, const ClientSettings& settings);

// Those on which a broker with these settings is judged.
std::vector<uint16_t> PortsOf(const mqtt::BrokerSettings& settings);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_PROMISES_H_
