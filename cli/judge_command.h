// `dejanet judge`: the findings in a packet capture.

#ifndef DEJANET_CLI_JUDGE_COMMAND_H_
#define DEJANET_CLI_JUDGE_COMMAND_H_

#include <cstdint>
#include <string>
#include <vector>

#include "dejanet/cli/commands.h"

namespace dejanet::cli {

struct JudgeOptions {
  std::string file;
  std::vector<uint16_t> ports;
  std::string key_log;
  std::string promise;  // A TOML file.
  bool broker_only = false;
  std::string html;
  bool json = false;
};

Exit JudgeCommand(const JudgeOptions& options);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_JUDGE_COMMAND_H_
