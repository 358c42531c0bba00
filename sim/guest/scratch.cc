#include "sim/guest/scratch.h"

#include <fcntl.h>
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

[[noreturn]] void CleanUpAfterwards(int lifeline, const std::filesystem::path& root) {
  char byte = 0;
  while (read(lifeline, &byte, 1) < 0 && errno == EINTR) {
  }
  std::error_code ignored;
  std::filesystem::remove_all(root, ignored);
  _exit(0);
}

}  // namespace

Scratch::Scratch() {
  const char* folder = std::getenv("TMPDIR");
  const std::string parent = folder != nullptr && *folder != '\0' ? folder : "/tmp";
  std::string path = std::filesystem::absolute(parent) / "dejanet-guests-XXXXXX";
  // The janitor is born deaf, and no signal can come between the folder and its birth.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  if (mkdtemp(path.data()) == nullptr) {
    status_ = absl::ErrnoToStatus(errno, "has no folder: cannot make one in " + parent);
  } else {
    root_ = path;
    std::array<int, 2> ends{};
    DEJANET_CHECK(pipe2(ends.data(), O_CLOEXEC) == 0);
    janitor_ = fork();
    DEJANET_CHECK(janitor_ >= 0);
    setpgid(janitor_, 0);  // Or what kills this process's group would kill it too.
    close(ends[janitor_ == 0 ? 1 : 0]);
    if (janitor_ == 0) CleanUpAfterwards(ends[0], root_);
    lifeline_ = ends[1];
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

Scratch::~Scratch() {
  if (!status_.ok()) return;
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
