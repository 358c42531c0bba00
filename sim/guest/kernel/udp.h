// UDP sockets. What is not for this machine or a name server goes to the simulated network.

#ifndef DEJANET_SIM_GUEST_KERNEL_UDP_H_
#define DEJANET_SIM_GUEST_KERNEL_UDP_H_

#include <memory>

#include "dejanet/sim/guest/kernel/sockets.h"

namespace dejanet::shim {

std::shared_ptr<Socket> NewUdpSocket(int family);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_UDP_H_
