// eventfd and timerfd, which both read as a count.

#ifndef DEJANET_SIM_GUEST_KERNEL_COUNTERS_H_
#define DEJANET_SIM_GUEST_KERNEL_COUNTERS_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

Answer ServeCounters(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_COUNTERS_H_
