// A child process whose output goes to a file. It dies with this object, or with this process.
// Failures throw.

#ifndef DEJANET_TESTS_INTEROP_PROCESS_H_
#define DEJANET_TESTS_INTEROP_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dejanet::interop {

// How long to wait for something that must happen, even on a loaded machine.
inline constexpr std::chrono::seconds kPatience{60};

// False if `condition` has not come true within kPatience.
bool Eventually(const std::function<bool()>& condition);

// A new folder that only this user can read, removed with the object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string Path(const std::string& name) const { return path_ + "/" + name; }
  // Returns the file's path.
  std::string Write(const std::string& name, std::string_view text) const;

 private:
  std::string path_;
};

class Process {
 public:
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal);
  // Its exit status, or 128 plus the signal that ended it.
  int Wait();
  bool Exited();

  // Standard output and error so far.
  std::string Output() const;
  // Waits for `text` to follow what the previous call found.
  void Await(std::string_view text);

  // Of all its threads, in user and system mode.
  double CpuSeconds() const;
  size_t ResidentBytes() const;

 private:
  Folder folder_;
  std::string name_;
  pid_t pid_ = 0;
  size_t awaited_ = 0;
  std::optional<int> status_;
};

// Runs a command that must succeed, and gives its output.
std::string OutputOf(std::vector<std::string> command);

}  // namespace dejanet::interop

#endif  // DEJANET_TESTS_INTEROP_PROCESS_H_
