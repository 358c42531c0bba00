// A forked process that sends messages to its parent. All that it sent arrives, however it dies,
// and it does not outlive its parent.

#ifndef DEJANET_OS_CHILD_H_
#define DEJANET_OS_CHILD_H_

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/core/base/time.h"

namespace dejanet::process {

// From now on, a failed allocation ends the process with `status` if memory is short, which blames
// nobody. With memory to spare the request was absurd, and fails as usual. `message` goes to
// standard error, and must stay valid. Every child calls this.
void ExitWhenOutOfMemory(int status, std::string_view message = {});

// In a build for coverage, writes this child's counts, which would otherwise die with it.
void SaveCoverage();

// The status with which a child exits when memory is short.
inline constexpr int kOutOfMemoryStatus = 123;

// Until it is replaced, `call` runs a few times a second at least while this process waits for any
// child. It may be empty.
void WhileWaiting(std::function<void()> call);

struct LastWords;

// The child's end.
class Outbox {
 public:
  struct Buffer {
    size_t size = 0;
    char bytes[32 << 10];
  };

  Outbox(int pipe, Buffer& buffer) : pipe_(pipe), buffer_(&buffer) {}

  void Send(std::string_view message);
  void Flush();
  int pipe() const { return pipe_; }

 private:
  void Append(std::string_view bytes);

  int pipe_;
  Buffer* buffer_;
};

class Child {
 public:
  enum class Output : bool { kShown, kCaptured };

  // Throws std::system_error if the machine cannot start another process.
  Child(const std::function<void(Outbox&)>& body, Output output);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // The next message, valid until the next call. Nothing if the child has ended, or if `timeout`
  // runs out or a signal comes first.
  std::optional<std::string_view> Receive(Duration timeout);
  // Waits as long as it takes, so nothing means that the child has ended.
  std::optional<std::string_view> Receive();
  bool ended() const { return process_ == 0; }

  // As waitpid() gave it, once it has ended.
  int status() const { return status_; }
  // The last few kilobytes of its captured standard output and error.
  std::string CapturedOutput() const;
  // Once it has crashed: how and where, in words that do not depend on addresses or on its input,
  // such as "SIGSEGV/Parse".
  std::string CrashVariant() const;

 private:
  std::optional<std::string_view> TakeMessage();
  void Reap();

  pid_t process_ = 0;
  int pipe_ = -1;
  int captured_ = -1;
  int status_ = 0;
  Outbox::Buffer* unflushed_;  // Shared with the child.
  LastWords* last_words_;      // And this.
  std::string received_;
  size_t taken_ = 0;
};

}  // namespace dejanet::process

#endif  // DEJANET_OS_CHILD_H_
