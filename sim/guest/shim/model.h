// All that interception asks of the model of the kernel, which is in sim/guest/kernel.

#ifndef DEJANET_SIM_GUEST_SHIM_MODEL_H_
#define DEJANET_SIM_GUEST_SHIM_MODEL_H_

#include <csignal>
#include <cstdint>
#include <string>

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

inline constexpr Word kUser = 1000;  // Never root, or a server would try to become somebody else.

// Sets up the first process, on the running context, and has it run the program at `path`. It may
// not return, if that is a script.
void Boot(const char* path, char** arguments, char** environment);
bool IsOnlyProcess();
// The running process has just been replaced by a new copy of the shim. Gives the ELF file to load.
const std::string& BeginProgram();
// The simulator has had a turn.
void TakeNews();

// Each of these may change the running context's frame, and need not return.
void OnTrappedCall(const Call& call);
void OnFault(const siginfo_t& info);
void OnNewThread();
// For a call that comes by Enter().
Word OnDirectCall(const Call& call);
uint64_t ReadCycleCounter();

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_MODEL_H_
