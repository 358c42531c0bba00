// A guest's processes: fork, exec, exit and wait. Each is a real process, for its memory and files.

#ifndef DEJANET_SIM_GUEST_KERNEL_PROCESSES_H_
#define DEJANET_SIM_GUEST_KERNEL_PROCESSES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/sim/guest/kernel/descriptors.h"
#include "dejanet/sim/guest/kernel/signals.h"
#include "dejanet/sim/guest/kernel/threads.h"
#include "dejanet/sim/guest/shim/call.h"
#include "dejanet/sim/guest/shim/context.h"

namespace dejanet::shim {

struct Process {
  int id = 0;
  int group = 0;
  int session = 0;
  int memory = 0;             // Equal in processes that share their address space.
  Process* parent = nullptr;  // Null for the first, and for an orphan.
  Thread* leader = nullptr;   // Null once it has ended.
  int thread_count = 0;
  int exit_signal = SIGCHLD;
  std::optional<int> status;  // As wait() gives it, once it has begun to end.
  bool ended = false;
  bool* releases_parent = nullptr;  // Set at its exec or its end, after vfork().
  bool has_drawn_key = false;       // See ServeIdentity().
  int64_t processor_time = 0;
  std::string executable;  // As the guest names it.
  std::string real_executable;
  std::shared_ptr<DescriptorTable> descriptors;
  ProcessSignals signals;
  RealProcess real;
};

// Those that have ended are here until their parent waits for them.
const std::vector<Process*>& AllProcesses();
Process* FindProcess(int id);

// Has every thread of the calling process end, with this status as wait() gives it. If that is a
// crash, it is the end of the guest.
[[noreturn]] void ExitProcess(int status);
// For the last of them.
void EndProcess(int status);
// Returns when the calling thread is the only one of its process.
void EndOtherThreads();

Answer ServeProcesses(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_PROCESSES_H_
