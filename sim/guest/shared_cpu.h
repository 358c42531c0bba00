// A turn passes several times faster within a CPU than between two. So while it has guests, the
// simulator stays on one CPU, and they follow it there.

#ifndef DEJANET_SIM_GUEST_SHARED_CPU_H_
#define DEJANET_SIM_GUEST_SHARED_CPU_H_

#include <sched.h>

namespace dejanet::guest {

class SharedCpu {
 public:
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
