#include "dejanet/sim/guest/shared_cpu.h"

#include <utility>

namespace dejanet::guest {

int SharedCpu::Hold() {
  constexpr int kMostTurnsHeld = 2000;
  if (turns_held_ == kMostTurnsHeld) {
    LetGo();
  } else if (turns_held_++ == 0) {
    cpu_ = sched_getcpu();
    cpu_set_t one{};
    CPU_SET(cpu_, &one);
    if (sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0)
      sched_setaffinity(0, sizeof(one), &one);
  }
  return cpu_;
}

void SharedCpu::LetGo() {
  if (std::exchange(turns_held_, 0) > 0) sched_setaffinity(0, sizeof(allowed_), &allowed_);
}

}  // namespace dejanet::guest
