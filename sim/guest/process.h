// A guest's processes, as the operating system sees it.

#ifndef DEJANET_SIM_GUEST_PROCESS_H_
#define DEJANET_SIM_GUEST_PROCESS_H_

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "dejanet/sim/guest/mailbox.h"

namespace dejanet::guest {

struct Launch {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  // In the order of ReservedDescriptor. It starts in the folder.
  std::array<int, kLifelineDescriptor - kFolderDescriptor + 1> descriptors{};
};

// Starts the shim. It dies with the calling thread.
absl::StatusOr<pid_t> Spawn(const Launch& launch);

void Ring(Bell& bell);

// The first of a guest's processes, and the others in its group. All are children of this one.
class Process {
 public:
  explicit Process(pid_t id);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills them.
  ~Process();

  void OnStarted(pid_t other) { others_.push_back(other); }
  void OnEnded(pid_t other);

  // Waits for `bell`. It is an error if the process that is `running` spins or blocks for
  // seconds instead, or takes too much memory, or if the first one ends.
  absl::Status Await(Bell& bell, const int32_t& running);
  // What they have allocated and touched, without the files that they map.
  int64_t MemoryInUse() const;

 private:
  absl::Status CheckMemory(pid_t running);

  pid_t id_;
  pid_t parent_;
  std::vector<pid_t> others_;
  std::vector<pid_t> ended_;  // And not yet reaped.
  absl::Duration memory_checked_;
};

// Such as "fork()", or else the number.
std::string SystemCallName(int64_t number);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_PROCESS_H_
