// TCP sockets. The connections are the simulator's; this gives them Linux's states, errors and
// events.

#ifndef DEJANET_SIM_GUEST_KERNEL_TCP_H_
#define DEJANET_SIM_GUEST_KERNEL_TCP_H_

#include <memory>

#include "dejanet/sim/guest/kernel/sockets.h"

namespace dejanet::shim {

std::shared_ptr<Socket> NewTcpSocket(int family);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_TCP_H_
