#include "dejanet/scenarios/confirm/process.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dejanet/core/posix/reserved_port.h"
#include "dejanet/scenarios/confirm/confirm.h"
#include "dejanet/scenarios/confirm/exposure.h"
#include "dejanet/sim/guest/executable.h"
#include "dejanet/sim/guest/real_process.h"

namespace dejanet::confirm {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kLongestStart(120);
constexpr std::chrono::milliseconds kRetryGap(5);

absl::Status Failure(const std::string& what, int code = errno) {
  return absl::FailedPreconditionError(absl::StrCat("cannot ", what, ": ", std::strerror(code)));
}

void Await(pid_t process) {
  while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool IsBusy(const fs::path& thread) {
  std::string line;
  std::getline(std::ifstream(thread / "stat"), line);
  const size_t name_end = line.rfind(") ");
  return name_end != std::string::npos && (line[name_end + 2] == 'R' || line[name_end + 2] == 'D');
}

// A script may have started the program, which may have helpers.
std::vector<pid_t> FamilyOf(pid_t first) {
  std::vector<pid_t> family = {first};
  for (size_t i = 0; i < family.size(); ++i) {
    std::error_code error;
    for (fs::directory_iterator thread(absl::StrCat("/proc/", family[i], "/task"), error), end;
         thread != end; thread.increment(error)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  return family;
}

constinit bool network_is_isolated = false;

}  // namespace

bool IsolateNetwork() {
  const std::string user = absl::StrCat(geteuid(), " ", geteuid(), " 1");
  const std::string group = absl::StrCat(getegid(), " ", getegid(), " 1");
  // Any user but root needs a user namespace for it.
  if (unshare(CLONE_NEWNET | (geteuid() == 0 ? 0 : CLONE_NEWUSER)) != 0) return false;
  if (geteuid() != 0) {
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user;
    std::ofstream("/proc/self/gid_map") << group;
  }
  ifreq loopback{};
  std::strcpy(loopback.ifr_name, "lo");  // NOLINT(*-strcpy)
  loopback.ifr_flags = IFF_UP;
  const Descriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return network_is_isolated = ioctl(any.get(), SIOCSIFFLAGS, &loopback) == 0;
}

Process::~Process() { Kill(); }

absl::Status Process::Prepare(const std::function<guest::Program(uint16_t port)>& program,
                              uint16_t usual_port) {
  if (!folder_.status().ok()) return absl::FailedPreconditionError(folder_.status().message());
  if (absl::Status status = ReservePort(usual_port); !status.ok()) return status;
  output_ = Descriptor(memfd_create("output", MFD_CLOEXEC));
  if (!output_.valid()) return Failure("keep the " + role_ + "'s output");
  program_ = guest::MovedTo(program(port()), folder() / role_);
  if (program_.command.empty())
    return absl::InvalidArgumentError("the " + role_ + " has no command");
  std::string& file = program_.command.front();
  const absl::StatusOr<std::string> found =
      file.find('/') == std::string::npos ? guest::FindExecutable(file) : file;
  if (!found.ok()) return found.status();
  file = fs::absolute(*found);
  return WriteFiles();
}

absl::Status Process::ReservePort(uint16_t usual_port) {
  if (network_is_isolated && usual_port != 0) {
    address_ = ParseHost("127.0.0.1").front();
    address_.set_port(usual_port);
    return absl::OkStatus();
  }
  reservation_ = ReserveLoopbackPort(address_);
  return reservation_.valid() ? absl::OkStatus() : Failure("find a free port");
}

// Whichever user the program becomes can use all of its folder, and no other process can reach it.
absl::Status Process::WriteFiles() const {
  const fs::path home = folder() / role_;
  std::error_code error;
  if (!fs::create_directory(home, error)) return Failure("make " + home.string(), error.value());
  if (const absl::Status status = guest::WriteFiles(program_, home); !status.ok()) {
    return absl::Status(status.code(), absl::StrCat("the ", role_, " ", status.message()));
  }
  fs::permissions(home, fs::perms::all);
  for (const fs::path& path : fs::recursive_directory_iterator(home)) {
    fs::permissions(path, fs::perms::all);
  }
  return absl::OkStatus();
}

absl::Status Process::Start() {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return Failure("make a pipe");
  input_ = Descriptor(pipe[0]);
  typed_input_ = Descriptor(pipe[1]);
  fcntl(pipe[1], F_SETFL, O_NONBLOCK);
  std::vector<std::string> environment;
  environment.reserve(program_.environment.size());
  for (const auto& [name, value] : program_.environment) {
    environment.push_back(absl::StrCat(name, "=", value));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, (folder() / role_).c_str());
  posix_spawn_file_actions_adddup2(&actions, input_.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, folder_.process_group());
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  const std::string& file = program_.command.front();
  const int error =
      posix_spawn(&pid_, file.c_str(), &actions, &attributes,
                  guest::Pointers(program_.command).data(), guest::Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    pid_ = 0;
    return Failure("run " + file, error);
  }
  const rlimit no_core_files{0, 0};
  prlimit(pid_, RLIMIT_CORE, &no_core_files, nullptr);
  return absl::OkStatus();
}

absl::Status Process::UnbufferOutput() {
  const absl::StatusOr<std::string> stdbuf = guest::FindExecutable("stdbuf");
  if (!stdbuf.ok()) return stdbuf.status();
  program_.command.insert(program_.command.begin(), {*stdbuf, "-oL"});
  // AddressSanitizer would refuse to come after the library that stdbuf preloads.
  program_.environment["ASAN_OPTIONS"].insert(0, "verify_asan_link_order=0:");
  return absl::OkStatus();
}

absl::Status Process::Listen() {
  const bool listens = fcntl(reservation_.get(), F_SETFL, O_NONBLOCK) == 0 &&
                       listen(reservation_.get(), SOMAXCONN) == 0;
  return listens ? absl::OkStatus() : Failure("listen for the client");
}

Descriptor Process::Accept() const {
  return Descriptor(accept4(reservation_.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

size_t Process::Type(std::string_view text) const {
  return std::max<ssize_t>(write(typed_input_.get(), text.data(), text.size()), 0);
}

bool Process::HasUnreadInput() const {
  int unread = 0;
  return ioctl(input_.get(), FIONREAD, &unread) == 0 && unread > 0;
}

absl::Status Process::AwaitListener() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
  while (!Connect().valid()) {
    const std::optional<int> end = Reap();
    if (end || std::chrono::steady_clock::now() > deadline) {
      std::vector<std::string> lines = TakeOutput();
      lines.insert(lines.begin(),
                   end ? "the broker ended with " + DescribeEnd(*end) + " before it listened"
                       : absl::StrCat("the broker did not listen on 127.0.0.1:", port(), " within ",
                                      kLongestStart.count(), " s"));
      return absl::FailedPreconditionError(absl::StrJoin(lines, "\n  "));
    }
    std::this_thread::sleep_for(kRetryGap);
  }
  // It lets anybody in, and may be one with known bugs.
  if (!network_is_isolated && ListensBeyondLoopback(port())) {
    Kill();
    return absl::FailedPreconditionError(
        "the broker listened on every address, and was ended; have its command bind to 127.0.0.1");
  }
  return absl::OkStatus();
}

void Process::Signal(int signal) const {
  if (!running()) return;
  // As for a guest, a request to stop goes to its first process alone.
  for (const pid_t each : signal == SIGTERM ? std::vector{pid_} : FamilyOf(pid_))
    kill(each, signal);
}

void Process::Kill() {
  Signal(SIGKILL);
  if (running()) Await(std::exchange(pid_, 0));
}

std::optional<int> Process::Reap() {
  int status = 0;
  if (!running() || waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  pid_ = 0;
  return status;
}

Descriptor Process::Connect() const {
  Descriptor stream(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(stream.get(), address_.data(), address_.size()) != 0) return {};
  return stream;
}

// If it used no CPU time meanwhile, no thread has woken one that was already looked at.
bool Process::AtRest(Duration /*silence*/) const {
  if (!running()) return true;
  const std::vector<pid_t> family = FamilyOf(pid_);
  const auto time_used = [&] {
    absl::Duration total;
    for (const pid_t each : family) total += guest::CpuTimeOf(each);
    return total;
  };
  const absl::Duration used = time_used();
  for (const pid_t each : family) {
    std::error_code error;
    for (fs::directory_iterator thread(absl::StrCat("/proc/", each, "/task"), error), end;
         thread != end; thread.increment(error)) {
      if (IsBusy(*thread)) return false;
    }
  }
  return time_used() == used;
}

std::vector<std::string> Process::TakeOutput() {
  std::array<char, 4096> bytes{};
  ssize_t count = 0;
  while ((count = pread(output_.get(), bytes.data(), bytes.size(), output_read_)) > 0) {
    unfinished_line_.append(bytes.data(), count);
    output_read_ += count;
  }
  std::vector<std::string> lines = absl::StrSplit(unfinished_line_, '\n');
  unfinished_line_ = std::move(lines.back());
  lines.pop_back();
  if (!running() && !unfinished_line_.empty()) lines.push_back(std::exchange(unfinished_line_, {}));
  return lines;
}

std::string DescribeEnd(int wait_status) {
  if (WIFEXITED(wait_status)) return absl::StrCat("exit status ", WEXITSTATUS(wait_status));
  return absl::StrCat("signal ", WTERMSIG(wait_status), " (", strsignal(WTERMSIG(wait_status)),
                      ")");
}

}  // namespace dejanet::confirm
