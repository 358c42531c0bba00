#include "dejanet/sim/guest/process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/match.h"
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
constexpr rlim_t kStackSize = 8 << 20;

// The child of vfork() shares its parent's memory, so this only makes system calls.
int Become(const Launch& launch, char** arguments, char** environment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_TSC, PR_TSC_ENABLE);  // See SharedCpu.
  setsid();                          // Out of reach of the terminal's Ctrl-C.
  // So that a program which orders things by address is repeatable. A container may refuse.
  personality(ADDR_NO_RANDOMIZE);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, kMostSockets);
  setrlimit(RLIMIT_NOFILE, &files);

  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = std::min<rlim_t>(stack.rlim_max, kStackSize);
  setrlimit(RLIMIT_STACK, &stack);
  umask(S_IWGRP | S_IWOTH);

  close_range(0, ~0U, CLOSE_RANGE_CLOEXEC);
  // By way of others, since a source may have a number that another is meant to get.
  int spare = kLifelineDescriptor;
  auto sources = launch.descriptors;
  for (int& source : sources) {
    if (source >= kFolderDescriptor) source = spare = fcntl(source, F_DUPFD_CLOEXEC, spare + 1);
  }
  for (int target = kFolderDescriptor; const int source : sources) {
    if (dup2(source, target++) < 0) return errno;
  }
  sigset_t none;
  sigemptyset(&none);
  if (fchdir(kFolderDescriptor) == 0 && sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    fexecve(kShimDescriptor, arguments, environment);
  }
  return errno;
}

// It does not read the cycle counter: see SharedCpu.
absl::Duration CoarseClock() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return absl::DurationFromTimespec(now);
}

// Not if it only waits for a CPU or the disk, or for a debugger.
bool IsAsleep(pid_t process) {
  std::string line;
  std::getline(std::ifstream(absl::StrCat("/proc/", process, "/stat")), line);
  return absl::StrContains(line, ") S ") || absl::StrContains(line, ") Z ");
}

int64_t AnonymousMemoryOf(pid_t process) {
  std::ifstream report(absl::StrCat("/proc/", process, "/smaps_rollup"));
  int64_t kibibytes = 0;
  for (std::string word; report >> word;) {
    if (word == "Anonymous:") report >> kibibytes;
  }
  return kibibytes << 10;
}

// It stays unreaped, so that its id cannot become another's.
absl::Status CheckAlive(pid_t process) {
  siginfo_t info{};
  waitid(P_PID, process, &info, WEXITED | WNOWAIT | WNOHANG);
  if (info.si_pid == 0) return absl::OkStatus();
  return absl::AbortedError(
      info.si_code == CLD_EXITED
          ? "could not set itself up"
          : absl::StrCat("was ended from outside the simulation: ", strsignal(info.si_status)));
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
  return absl::ErrnoToStatus(error, "cannot be started");
}

void Ring(Bell& bell) {
  bell = 1;
  syscall(SYS_futex, &bell, FUTEX_WAKE, 1);
}

Process::Process(pid_t id) : id_(id), parent_(getpid()), memory_checked_(CoarseClock()) {}

Process::~Process() {
  if (getpid() != parent_) return;
  // A copy may not have its own group yet.
  for (const pid_t which : {id_, -id_}) kill(which, SIGKILL);
  for (const pid_t which : {id_, -id_}) {
    while (waitpid(which, nullptr, 0) >= 0 || errno == EINTR) {
    }
  }
}

void Process::OnEnded(pid_t other) {
  std::erase(others_, other);
  std::erase_if(ended_, [](pid_t each) { return waitpid(each, nullptr, WNOHANG) != 0; });
  ended_.push_back(other);
}

int64_t Process::MemoryInUse() const {
  int64_t total = AnonymousMemoryOf(id_);
  for (const pid_t other : others_) total += AnonymousMemoryOf(other);
  return total;
}

// Not by a limit of the kernel's: an allocation would fail, and the guest be blamed for crashing.
absl::Status Process::CheckMemory(pid_t running) {
  const absl::Duration now = CoarseClock();
  if (now - memory_checked_ < absl::Milliseconds(kCheckGapMs)) return absl::OkStatus();
  memory_checked_ = now;
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", running, "/statm")) >> mapped_pages >> resident_pages;
  if (resident_pages * getpagesize() <= kMostGibibytes << 30) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("uses more than ", kMostGibibytes, " GiB of memory, the most that a guest may"));
}

absl::Status Process::Await(Bell& bell, const int32_t& running) {
  pid_t watched = 0;
  absl::Duration spin_start;
  absl::Duration last_used;
  for (int checks_asleep = 0; checks_asleep < kMostChecksAsleep;) {
    if (absl::Status memory = CheckMemory(running); !memory.ok()) return memory;
    if (bell.exchange(0) != 0) return absl::OkStatus();
    constexpr timespec kGap{0, kCheckGapMs * 1'000'000L};
    if (syscall(SYS_futex, &bell, FUTEX_WAIT, 0, &kGap) == 0 || errno != ETIMEDOUT) continue;
    if (absl::Status life = CheckAlive(id_); !life.ok()) return life;
    const absl::Duration used = CpuTimeOf(running);
    if (std::exchange(watched, running) != running) spin_start = used;
    if (used - spin_start > kLongestSpin) {
      return absl::FailedPreconditionError(absl::StrCat("spins outside the shim: it ran for ",
                                                        absl::FormatDuration(kLongestSpin),
                                                        " of CPU time without a call that waits"));
    }
    checks_asleep =
        std::exchange(last_used, used) == used && IsAsleep(running) ? checks_asleep + 1 : 0;
  }
  return absl::FailedPreconditionError("blocks outside the shim" + WhereItWaits(running) +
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
