// Finds a guest's program, and checks that the shim can be loaded into it.

#ifndef DEJANET_SIM_GUEST_EXECUTABLE_H_
#define DEJANET_SIM_GUEST_EXECUTABLE_H_

#include <string>

#include "absl/status/statusor.h"

namespace dejanet::guest {

// A name with no slash is looked for on PATH, in /usr/sbin, and among the packages that ./bazelw
// has unpacked. Gives an absolute path.
absl::StatusOr<std::string> FindExecutable(const std::string& name);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_EXECUTABLE_H_
