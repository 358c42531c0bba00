// poll(), select() and epoll.

#ifndef DEJANET_SIM_GUEST_KERNEL_POLLING_H_
#define DEJANET_SIM_GUEST_KERNEL_POLLING_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

Answer ServePolling(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_POLLING_H_
