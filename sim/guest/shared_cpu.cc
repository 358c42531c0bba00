#include "dejanet/sim/guest/shared_cpu.h"

#include <sys/prctl.h>

#include <csignal>
#include <utility>

namespace dejanet::guest {
namespace {

constinit bool shares_trap = false;
constinit struct sigaction earlier_action{};

void EndCycleCounterTrap() {
  if (shares_trap) prctl(PR_SET_TSC, PR_TSC_ENABLE);
}

// The instruction then runs again: to read the counter, or to meet the earlier handler.
void OnSegmentationFault(int signal, siginfo_t* info, void* /*context*/) {
  int mode = 0;
  prctl(PR_GET_TSC, &mode);
  EndCycleCounterTrap();
  if (mode == PR_TSC_SIGSEGV && info->si_code == SI_KERNEL) return;
  shares_trap = false;
  sigaction(signal, &earlier_action, nullptr);
  if (info->si_code <= SI_USER) raise(signal);
}

}  // namespace

void SharedCpu::ShareCycleCounterTrap() {
  if (std::exchange(shares_trap, true)) return;
  struct sigaction action{};
  action.sa_sigaction = OnSegmentationFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
}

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
    if (shares_trap) prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  }
  return cpu_;
}

void SharedCpu::LetGo() {
  if (std::exchange(turns_held_, 0) == 0) return;
  sched_setaffinity(0, sizeof(allowed_), &allowed_);
  EndCycleCounterTrap();
}

}  // namespace dejanet::guest
