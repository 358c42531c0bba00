// A broker as an ordinary process, with a folder and a loopback port that last through its
// restarts. However this process ends, the broker is then killed and the folder removed.

#ifndef DEJANET_SCENARIOS_CONFIRM_BROKER_PROCESS_H_
#define DEJANET_SCENARIOS_CONFIRM_BROKER_PROCESS_H_

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/core/posix/descriptor.h"
#include "dejanet/core/posix/socket_address.h"
#include "dejanet/os/temp_folder.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::confirm {

class BrokerProcess {
 public:
  BrokerProcess() = default;
  BrokerProcess(const BrokerProcess&) = delete;
  BrokerProcess& operator=(const BrokerProcess&) = delete;
  ~BrokerProcess();

  // Once, first.
  absl::Status Prepare(const std::function<guest::Program(uint16_t port)>& program);
  // Only this user can enter it. The broker works in a folder inside it, named "broker".
  const std::filesystem::path& folder() const { return folder_.path(); }

  // Returns once it listens.
  absl::Status Start();
  bool running() const { return pid_ != 0; }
  void Signal(int signal) const;
  void Kill();
  // If it has just ended: how, as waitpid() gives it.
  std::optional<int> Reap();

  // A blocking socket, which is not valid if the broker refuses.
  Descriptor Connect() const;
  // Whether none of its threads is running, waiting for a core or waiting for the disk.
  bool AtRest() const;
  // The lines of its standard output and error since the last call.
  std::vector<std::string> TakeOutput();

 private:
  absl::Status ReservePort();
  absl::Status WriteFiles() const;
  absl::Status Spawn();

  guest::Program program_;
  TempFolder folder_{"dejanet-confirm"};
  Descriptor reservation_;
  SocketAddress address_;
  Descriptor output_;
  off_t output_read_ = 0;
  std::string unfinished_line_;
  pid_t pid_ = 0;
};

// "exit status 3" or "signal 11 (Segmentation fault)".
std::string DescribeEnd(int wait_status);

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_BROKER_PROCESS_H_
