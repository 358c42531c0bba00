// Running a new program, or a script's interpreter, in the calling process.

#ifndef DEJANET_SIM_GUEST_KERNEL_EXEC_H_
#define DEJANET_SIM_GUEST_KERNEL_EXEC_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

// Returns only with an error.
Word Execute(const char* path, char** arguments, char** environment);
// For the shim that the simulator has just started. Returns if that can load the program as it is.
void ExecuteFirst(const char* path, char** arguments, char** environment);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_EXEC_H_
