// Giving up root.

#ifndef DEJANET_CLI_PRIVILEGES_H_
#define DEJANET_CLI_PRIVILEGES_H_

#include <string>

#include "absl/status/status.h"

namespace dejanet::cli {

// Makes a process that runs as root this user for good, with the user's groups. It keeps only the
// right to listen on ports below 1024. As in Mosquitto, "nobody" stands in if there is no user
// "mosquitto". Call it before any thread starts.
absl::Status BecomeUser(const std::string& name);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_PRIVILEGES_H_
