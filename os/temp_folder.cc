#include "dejanet/os/temp_folder.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"

namespace dejanet {
namespace {

namespace fs = std::filesystem;

// Or the cleaner would keep its parent's connections open, and other folders' lifelines. It does
// keep pipes, so that whoever reads the parent's output to its end finds the folder gone.
void CloseSocketsExcept(int kept) {
  std::vector<int> descriptors;
  std::error_code error;
  for (fs::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    if (int number = 0; absl::SimpleAtoi(entry->path().filename().string(), &number))
      descriptors.push_back(number);
  }
  for (const int descriptor : descriptors) {
    struct stat file{};
    if (descriptor != kept && fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode))
      close(descriptor);
  }
}

// A program that is still running may add a file meanwhile.
void Remove(const fs::path& folder) {
  for (int tries = 0; tries < 100; ++tries) {
    std::error_code error;
    fs::remove_all(folder, error);
    if (!error) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// The cleaner makes the folder itself, once a signal to its parent's group can no longer kill it.
// It reports an errno in one byte, and then the path.
[[noreturn]] void RunCleaner(int lifeline, std::string path) {
  const bool made = setpgid(0, 0) == 0 && mkdtemp(path.data()) != nullptr;
  const std::string report = static_cast<char>(made ? 0 : errno) + path;
  CloseSocketsExcept(lifeline);
  char byte = 0;
  if (send(lifeline, report.data(), report.size(), 0) > 0) recv(lifeline, &byte, 1, 0);
  if (made) Remove(path);
  kill(-getpid(), SIGKILL);
  _exit(0);
}

}  // namespace

TempFolder::TempFolder(const std::string& prefix) {
  const char* folder = std::getenv("TMPDIR");
  const std::string parent = folder != nullptr && *folder != '\0' ? folder : "/tmp";
  if (const int error = StartCleaner(fs::absolute(parent) / (prefix + "-XXXXXX")); error != 0)
    status_ = absl::ErrnoToStatus(error, "cannot make a folder in " + parent);
}

// Returns an errno, or 0.
int TempFolder::StartCleaner(const std::string& pattern) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
  lifeline_ = ends[1];
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &usual);
  cleaner_ = fork();
  if (cleaner_ == 0) {
    close(lifeline_);
    RunCleaner(ends[0], pattern);
  }
  const int fork_error = errno;
  sigprocmask(SIG_SETMASK, &usual, nullptr);
  close(ends[0]);
  if (cleaner_ < 0) return fork_error;
  std::string report(1 + pattern.size(), static_cast<char>(ECHILD));
  while (recv(lifeline_, report.data(), report.size(), 0) < 0 && errno == EINTR) {
  }
  path_ = report.substr(1);
  return static_cast<unsigned char>(report[0]);
}

TempFolder::~TempFolder() {
  if (lifeline_ >= 0) close(lifeline_);
  while (cleaner_ > 0 && waitpid(cleaner_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace dejanet
