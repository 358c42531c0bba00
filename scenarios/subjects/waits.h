// How long a correct fleet may go without visible progress, for its limiters and its links.

#ifndef DEJANET_SCENARIOS_SUBJECTS_WAITS_H_
#define DEJANET_SCENARIOS_SUBJECTS_WAITS_H_

#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/settings.h"
#include "dejanet/sim/link.h"

namespace dejanet {

// The longest that a limiter can keep a message of `size` bytes waiting for tokens.
Duration LongestRefill(const mqtt::BrokerSettings& settings, uint64_t size);

// Whether a limiter can make the broker stop reading from a connection.
bool LimitsInput(const mqtt::BrokerSettings& settings);

// The longest that `size` bytes take over the link, without faults.
Duration LongestTransfer(const LinkOptions& link, uint64_t size);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_WAITS_H_
