// A guest's process, as the operating system sees it.

#ifndef DEJANET_SIM_GUEST_PROCESS_H_
#define DEJANET_SIM_GUEST_PROCESS_H_

#include <sys/types.h>

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/sim/guest/mailbox.h"

namespace dejanet::guest {

struct Launch {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  // In the order of ReservedDescriptor. It starts in the folder.
  std::array<int, kNullDescriptor - kFolderDescriptor + 1> descriptors{};
  int complaints = -1;  // Takes what the loader prints.
};

// It dies with the calling thread, and can open no real socket even if the shim is not loaded.
absl::StatusOr<pid_t> Spawn(const Launch& launch);

class Process {
 public:
  // It must be a child.
  explicit Process(pid_t id);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it.
  ~Process();

  // Waits for a byte on `pipe`: true if it came, and false if the process ended. It is an error
  // if the process spins or blocks for seconds instead, or takes too much memory.
  absl::StatusOr<bool> AwaitByte(int pipe);
  // As waitpid() gave it.
  int status() const { return status_; }

 private:
  void Reap();
  absl::Status CheckMemory();

  pid_t id_;
  pid_t parent_;
  int handle_;
  int status_ = 0;
  std::chrono::steady_clock::time_point memory_checked_ = std::chrono::steady_clock::now();
};

// Such as "fork()", or else the number.
std::string SystemCallName(int64_t number);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_PROCESS_H_
