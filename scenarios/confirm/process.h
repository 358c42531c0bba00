// A broker or a client as an ordinary process, with a folder and a loopback port that last through
// its restarts. However this process ends, that one is then killed and the folder removed.

#ifndef DEJANET_SCENARIOS_CONFIRM_PROCESS_H_
#define DEJANET_SCENARIOS_CONFIRM_PROCESS_H_

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/core/posix/descriptor.h"
#include "dejanet/core/posix/socket_address.h"
#include "dejanet/os/temp_folder.h"
#include "dejanet/scenarios/confirm/relay.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::confirm {

class Process final : public Counterpart {
 public:
  // `role` is "broker" or "client".
  explicit Process(std::string role) : role_(std::move(role)) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Once, first. A broker keeps its `usual_port` on an isolated network.
  absl::Status Prepare(const std::function<guest::Program(uint16_t port)>& program,
                       uint16_t usual_port = 0);
  // Only this user can enter it. The program works in a folder inside it, named for its role.
  const std::filesystem::path& folder() const { return folder_.path(); }

  const std::string& role() const override { return role_; }
  uint16_t port() const { return address_.ToAddress().port; }

  absl::Status Start();
  // For a client, before it starts: C and Python then print each line at once, as a guest does.
  absl::Status UnbufferOutput();
  // For a broker, once it has started.
  absl::Status AwaitListener();
  // For a client, before it starts: the port is listened on here.
  absl::Status Listen();
  bool running() const { return pid_ != 0; }
  void Signal(int signal) const override;
  void Kill() override;
  // If it has just ended: how, as waitpid() gives it.
  std::optional<int> Reap();

  // A blocking socket, which is not valid if the broker refuses.
  Descriptor Connect() const;
  // A blocking socket, which is not valid if the client has made no new connection.
  Descriptor Accept() const;
  // Writes as much as fits to its standard input, and returns how much that was.
  size_t Type(std::string_view text) const;
  bool HasUnreadInput() const;
  // Whether none of its threads, or its children's, is running or waiting for a core or the disk.
  bool AtRest(Duration silence) const override;
  // The lines of its standard output and error since the last call.
  std::vector<std::string> TakeOutput();

 private:
  absl::Status ReservePort(uint16_t usual_port);
  absl::Status WriteFiles() const;

  std::string role_;
  guest::Program program_;
  TempFolder folder_{"dejanet-confirm"};
  Descriptor reservation_;
  SocketAddress address_;
  Descriptor input_;  // The two ends of a pipe. The program has a copy of this one.
  Descriptor typed_input_;
  Descriptor output_;
  off_t output_read_ = 0;
  std::string unfinished_line_;
  pid_t pid_ = 0;
};

// "exit status 3" or "signal 11 (Segmentation fault)".
std::string DescribeEnd(int wait_status);

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_PROCESS_H_
