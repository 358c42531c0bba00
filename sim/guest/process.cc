#include "dejanet/sim/guest/process.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "dejanet/sim/guest/real_process.h"

namespace dejanet::embedded {
// Lines of a name and a number.
extern const char kSystemCalls[];
}  // namespace dejanet::embedded

namespace dejanet::guest {
namespace {

constexpr int kCheckGapMs = 250;
constexpr absl::Duration kLongestSpin = absl::Seconds(4);
constexpr int kMostChecksAsleep = 12;
constexpr int64_t kMostGibibytes = 2;

bool ForbidSockets() {
  sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter{std::size(program), program};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) ==
             0;
}

// The child of vfork() shares its parent's memory, so this only makes system calls.
int Become(const Launch& launch, char** arguments, char** environment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();  // Out of reach of the terminal's Ctrl-C.
  // So that a program which orders things by address is repeatable. A container may refuse.
  personality(ADDR_NO_RANDOMIZE);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, kMostSockets);
  setrlimit(RLIMIT_NOFILE, &files);

  const int null = launch.descriptors.back();
  if (dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
      dup2(launch.complaints, STDERR_FILENO) < 0) {
    return errno;
  }
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  // By way of others, since a source may have a number that another is meant to get.
  int spare = kNullDescriptor;
  auto sources = launch.descriptors;
  for (int& source : sources) {
    if (source >= kFolderDescriptor) source = spare = fcntl(source, F_DUPFD_CLOEXEC, spare + 1);
  }
  for (int target = kFolderDescriptor; const int source : sources) {
    if (dup2(source, target++) < 0) return errno;
  }
  sigset_t none;
  sigemptyset(&none);
  if (fchdir(kFolderDescriptor) == 0 && ForbidSockets() &&
      sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    execve(launch.path.c_str(), arguments, environment);
  }
  return errno;
}

// Not if it only waits for a CPU or the disk, or for a debugger.
bool IsAsleep(pid_t process) {
  std::error_code ignored;
  for (const auto& thread :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", process, "/task"), ignored)) {
    std::string line;
    std::getline(std::ifstream(thread.path() / "stat"), line);
    const size_t name_end = line.rfind(')');
    if (name_end == std::string::npos || line.compare(name_end, 3, ") S") != 0) return false;
  }
  return true;
}

std::string WhereItWaits(pid_t process) {
  int64_t call = 0;
  std::ifstream report(absl::StrCat("/proc/", process, "/syscall"));
  return report >> call ? ", in " + SystemCallName(call) : "";
}

}  // namespace

absl::StatusOr<pid_t> Spawn(const Launch& launch) {
  std::vector<char*> arguments = Pointers(launch.arguments);
  std::vector<char*> environment = Pointers(launch.environment);
  volatile int error = 0;
  const pid_t child = vfork();  // fork() would cost more the larger the simulation is.
  if (child == 0) {
    error = Become(launch, arguments.data(), environment.data());
    _exit(1);
  }
  if (child < 0) error = errno;
  if (error == 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  return absl::ErrnoToStatus(error, "cannot be started: " + launch.path);
}

Process::Process(pid_t id)
    : id_(id), parent_(getpid()), handle_(static_cast<int>(syscall(SYS_pidfd_open, id, 0))) {}

Process::~Process() {
  if (id_ != 0 && getpid() == parent_) {
    kill(id_, SIGKILL);
    Reap();
  }
  close(handle_);
}

void Process::Reap() {
  while (waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
}

// Not by a limit of the kernel's: an allocation would fail, and the guest be blamed for crashing.
absl::Status Process::CheckMemory() {
  const auto now = std::chrono::steady_clock::now();
  if (now - memory_checked_ < std::chrono::milliseconds(kCheckGapMs)) return absl::OkStatus();
  memory_checked_ = now;
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", id_, "/statm")) >> mapped_pages >> resident_pages;
  if (resident_pages * getpagesize() <= kMostGibibytes << 30) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("uses more than ", kMostGibibytes, " GiB of memory, the most that a guest may"));
}

absl::StatusOr<bool> Process::AwaitByte(int pipe) {
  if (handle_ < 0) return absl::UnavailableError("cannot be watched: the kernel refused a pidfd");
  std::optional<absl::Duration> spin_start;
  absl::Duration last_used;
  for (int checks_asleep = 0; checks_asleep < kMostChecksAsleep;) {
    if (absl::Status memory = CheckMemory(); !memory.ok()) return memory;
    std::array<pollfd, 2> ready = {{{pipe, POLLIN}, {handle_, POLLIN}}};
    if (poll(ready.data(), ready.size(), kCheckGapMs) < 0) continue;
    if (char byte = 0; ready[0].revents != 0) return read(pipe, &byte, 1) == 1;
    if (ready[1].revents != 0) return Reap(), false;
    const absl::Duration used = CpuTimeOf(id_);
    if (!spin_start) spin_start = used;
    if (used - *spin_start > kLongestSpin) {
      return absl::FailedPreconditionError(absl::StrCat("spins outside the shim: it ran for ",
                                                        absl::FormatDuration(kLongestSpin),
                                                        " of CPU time without a call that waits"));
    }
    checks_asleep = std::exchange(last_used, used) == used && IsAsleep(id_) ? checks_asleep + 1 : 0;
  }
  return absl::FailedPreconditionError("blocks outside the shim" + WhereItWaits(id_) +
                                       ", waiting for something that is not simulated");
}

std::string SystemCallName(int64_t number) {
  std::istringstream lines(embedded::kSystemCalls);
  std::string name;
  for (int64_t known = 0; lines >> name >> known;) {
    if (known == number) return name + "()";
  }
  return absl::StrCat("number ", number);
}

}  // namespace dejanet::guest
