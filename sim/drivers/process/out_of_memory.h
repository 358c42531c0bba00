// Tells a process that has run out of memory from code that asks for an absurd amount. The first
// blames nobody, and the second is a bug in that code.

#ifndef DEJANET_SIM_DRIVERS_PROCESS_OUT_OF_MEMORY_H_
#define DEJANET_SIM_DRIVERS_PROCESS_OUT_OF_MEMORY_H_

#include <string_view>

namespace dejanet::process {

// From now on, a failed allocation ends the process with `status` if memory is short, and else
// fails as usual. `message` goes to standard error, and must stay valid.
void ExitWhenOutOfMemory(int status, std::string_view message = {});

}  // namespace dejanet::process

#endif  // DEJANET_SIM_DRIVERS_PROCESS_OUT_OF_MEMORY_H_
