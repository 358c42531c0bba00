// Stands in front of the C library's sockets, clocks and sleeps. A task that used them would leave
// the simulation, so there they are an error. Anywhere else they do as they always did.

#ifndef DEJANET_SIM_HOST_CALLS_H_
#define DEJANET_SIM_HOST_CALLS_H_

namespace dejanet::internal {

// Does nothing, but a call has the linker take them.
void LinkHostCalls();

}  // namespace dejanet::internal

#endif  // DEJANET_SIM_HOST_CALLS_H_
