// What is needed to start and watch a program, with or without the shim.

#ifndef DEJANET_SIM_GUEST_REAL_PROCESS_H_
#define DEJANET_SIM_GUEST_REAL_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/time/time.h"

namespace dejanet::guest {

// As exec takes them. They point into `words`.
std::vector<char*> Pointers(const std::vector<std::string>& words);

// Zero if the process has gone.
absl::Duration CpuTimeOf(pid_t process);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_REAL_PROCESS_H_
