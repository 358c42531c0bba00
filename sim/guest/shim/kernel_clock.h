// The kernel maps functions into each process that tell the real time without a system call.

#ifndef DEJANET_SIM_GUEST_SHIM_KERNEL_CLOCK_H_
#define DEJANET_SIM_GUEST_SHIM_KERNEL_CLOCK_H_

namespace dejanet::shim {

// `environment` is the one that the process started with.
void HideKernelClock(char** environment);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_KERNEL_CLOCK_H_
