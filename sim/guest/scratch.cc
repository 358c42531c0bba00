#include "sim/guest/scratch.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

#include "core/base/check.h"

namespace dejanet::guest {
namespace {

// It makes the folder itself, once nothing that kills its parent's group can kill it too. It sends
// an errno and then the path.
[[noreturn]] void BeJanitor(int lifeline, std::string path) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setpgid(0, 0);
  const bool made = mkdtemp(path.data()) != nullptr;
  const std::string report = static_cast<char>(made ? 0 : errno) + path;
  char byte = 0;
  if (send(lifeline, report.data(), report.size(), 0) > 0) recv(lifeline, &byte, 1, 0);
  if (std::error_code ignored; made) std::filesystem::remove_all(path, ignored);
  _exit(0);
}

}  // namespace

Scratch::Scratch() {
  const char* folder = std::getenv("TMPDIR");
  const std::string parent = folder != nullptr && *folder != '\0' ? folder : "/tmp";
  const std::string pattern = std::filesystem::absolute(parent) / "dejanet-guests-XXXXXX";
  std::array<int, 2> ends{};
  DEJANET_CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0);
  janitor_ = fork();
  DEJANET_CHECK(janitor_ >= 0);
  close(ends[janitor_ == 0 ? 1 : 0]);
  if (janitor_ == 0) BeJanitor(ends[0], pattern);
  lifeline_ = ends[1];
  std::string report(1 + pattern.size(), static_cast<char>(ECHILD));
  while (recv(lifeline_, report.data(), report.size(), 0) < 0 && errno == EINTR) {
  }
  root_ = report.substr(1);
  if (report[0] != 0)
    status_ = absl::ErrnoToStatus(report[0], "has no folder: cannot make one in " + parent);
}

Scratch::~Scratch() {
  close(lifeline_);
  // In a fork of its maker this returns at once.
  while (waitpid(janitor_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

absl::StatusOr<std::filesystem::path> Scratch::NewFolder() {
  if (!status_.ok()) return status_;
  std::filesystem::path folder = root_ / std::to_string(++folders_);
  if (mkdir(folder.c_str(), S_IRWXU) != 0) return absl::ErrnoToStatus(errno, "has no folder");
  return folder;
}

}  // namespace dejanet::guest
