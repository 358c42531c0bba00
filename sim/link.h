// How a connection's path behaves when no fault strikes it.

#ifndef DEJANET_SIM_LINK_H_
#define DEJANET_SIM_LINK_H_

#include <chrono>
#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/choice_source.h"

namespace dejanet {

struct LinkOptions {
  Duration latency = std::chrono::milliseconds(1);  // One way.
  Duration jitter{};                                // Up to this much more.
  uint64_t bandwidth = 0;                           // Bytes a second each way; 0 is unlimited.
  // Bytes that may be in transit or unread in one direction. A write takes only what fits.
  uint32_t buffer = 256 << 10;
  // A stream sees loss as the delay of a retransmission.
  Chance loss;
  // A NAT or a load balancer forgets a stream that is silent for longer, and tells neither end.
  Duration idle_timeout = kForever;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_LINK_H_
