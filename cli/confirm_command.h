// `dejanet confirm`: plays the steps of replay files against the real broker.

#ifndef DEJANET_CLI_CONFIRM_COMMAND_H_
#define DEJANET_CLI_CONFIRM_COMMAND_H_

#include <string>
#include <vector>

#include "dejanet/cli/commands.h"

namespace dejanet::cli {

struct ConfirmOptions {
  std::vector<std::string> files;
  SubjectOptions subjects;
  bool trust = false;
  bool all = false;
  bool json = false;
};

Exit ConfirmCommand(const ConfirmOptions& options);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_CONFIRM_COMMAND_H_
