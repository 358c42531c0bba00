// A turn passes several times faster within a CPU than between two. So while it has guests, the
// simulator stays on one CPU, and they follow it there.

#ifndef DEJANET_SIM_GUEST_SHARED_CPU_H_
#define DEJANET_SIM_GUEST_SHARED_CPU_H_

#include <sched.h>

namespace dejanet::guest {

class SharedCpu {
 public:
  // A guest's reads of the cycle counter trap, and under a hypervisor it takes longer to switch
  // that on and off than to pass a turn. After this call the simulator's own reads trap too while
  // it holds a CPU, and the first one ends that. It handles SIGSEGV, and a program started at the
  // wrong moment would inherit the trap, so only a process that dejanet owns may ask for it.
  static void ShareCycleCounterTrap();

  // Call it for each turn. Now and then it lets go, so that the kernel can spread the load.
  int Hold();
  void LetGo();

 private:
  cpu_set_t allowed_{};
  int cpu_ = 0;
  int turns_held_ = 0;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SHARED_CPU_H_
