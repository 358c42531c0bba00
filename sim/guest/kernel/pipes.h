// Pipes, within a process or between the processes of a guest.

#ifndef DEJANET_SIM_GUEST_KERNEL_PIPES_H_
#define DEJANET_SIM_GUEST_KERNEL_PIPES_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

Answer ServePipes(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_PIPES_H_
