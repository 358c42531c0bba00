// `dejanet mcu`: one firmware image on one board, outside any simulation.

#ifndef DEJANET_CLI_MCU_COMMAND_H_
#define DEJANET_CLI_MCU_COMMAND_H_

#include <string>
#include <vector>

namespace dejanet::cli {

struct McuOptions {
  std::string firmware;
  std::vector<std::string> beside;
  std::string board;
  std::string cpu;
  std::string time_limit;
  bool handle_faults = false;
  bool stats = false;
  int gdb_port = -1;  // Zero picks a free one.
};

// The image's exit status, or else an Exit.
int McuCommand(const McuOptions& options);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_MCU_COMMAND_H_
