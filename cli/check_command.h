// `dejanet check`, and what the other commands need of models.

#ifndef DEJANET_CLI_CHECK_COMMAND_H_
#define DEJANET_CLI_CHECK_COMMAND_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/cli/commands.h"

namespace dejanet::cli {

struct CheckOptions {
  std::string model;
  std::vector<std::string> settings;  // NAME=VALUE
  int jobs = 0;
  bool depth_first = false;
  bool exact = false;
  bool symmetry = false;
  uint64_t max_depth = UINT64_MAX;
  std::string max_time;
  uint64_t max_megabytes = 0;
  std::string out = "dejanet-out";
  bool json = false;
  std::string program;  // How the user would start this program again.
};

Exit CheckCommand(const CheckOptions& options);

// Plays the file if it is a counterexample of one of dejanet's own models.
std::optional<Exit> ReplayIfModel(const ReplayOptions& options);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_CHECK_COMMAND_H_
