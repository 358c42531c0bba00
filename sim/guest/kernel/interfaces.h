// The machine's two network interfaces, as a routing socket lists them for getifaddrs().

#ifndef DEJANET_SIM_GUEST_KERNEL_INTERFACES_H_
#define DEJANET_SIM_GUEST_KERNEL_INTERFACES_H_

#include <memory>

#include "dejanet/sim/guest/kernel/sockets.h"

namespace dejanet::shim {

std::shared_ptr<Socket> NewRoutingSocket();

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_INTERFACES_H_
