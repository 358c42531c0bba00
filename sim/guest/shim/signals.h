// The guest's signals. The kernel never sees its handlers or masks: a handler runs at the end of
// the call that the signal interrupts, or else of the next one. Only that of a fault, such as
// SIGSEGV, runs at once.

#ifndef DEJANET_SIM_GUEST_SHIM_SIGNALS_H_
#define DEJANET_SIM_GUEST_SHIM_SIGNALS_H_

#include <csignal>
#include <cstdint>
#include <ctime>

#include "dejanet/sim/guest/shim/kernel.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {

// As the kernel has it, and not as the C library does.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*);
  uint64_t flags;
  void* restorer;
  uint64_t mask;
};

void RaiseInProcess(int signal);
void RaiseInThread(Thread& thread, int signal);
bool HasSignal(const Thread& thread);

// Until the present call ends. Null changes nothing.
void BlockDuringCall(const uint64_t* signals);
// True if handlers ran, and each asked for its call to start again.
bool RunHandlers();

Word SetSignalAction(int signal, const SignalAction* action, SignalAction* old);
Word ChangeSignalMask(int how, const uint64_t* signals, uint64_t* old);
Word SuspendUntilSignal(const uint64_t* mask);
Word TakeSignal(const uint64_t* signals, siginfo_t* info, const timespec* timeout);
Word SignalProcess(int process, int signal);
Word SignalThread(int thread_id, int signal);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_SIGNALS_H_
