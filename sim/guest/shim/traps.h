// Has the host's kernel hand the shim every system call that could tell the time, wait or reach
// outside, every fault, and every read of the CPU's clock.

#ifndef DEJANET_SIM_GUEST_SHIM_TRAPS_H_
#define DEJANET_SIM_GUEST_SHIM_TRAPS_H_

#include <csignal>
#include <cstdint>

namespace dejanet::shim {

// As the kernel has it, and not as the C library does.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*);
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

// It holds for every process of the guest, across fork and exec.
void InstallFilter();
// These do not outlive an exec.
void InstallHandlers();

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_TRAPS_H_
