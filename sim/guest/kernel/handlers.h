// Enters and leaves the guest's signal handlers as Linux does, by way of a frame on its stack.

#ifndef DEJANET_SIM_GUEST_KERNEL_HANDLERS_H_
#define DEJANET_SIM_GUEST_KERNEL_HANDLERS_H_

#include <csignal>

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

// Has the running trap return into the handler of each signal that is due. If one that has
// SA_RESTART, or none, is first, `restart` is called before its frame is made.
void DeliverSignals(void (*restart)() = nullptr);
void DeliverFault(const siginfo_t& info);

Answer ServeHandlers(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_HANDLERS_H_
