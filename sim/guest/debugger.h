// Puts a guest under gdbserver. The run waits while gdb holds the guest, and does not change.

#ifndef DEJANET_SIM_GUEST_DEBUGGER_H_
#define DEJANET_SIM_GUEST_DEBUGGER_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace dejanet::guest {

// A guest's Machine is one.
class Debuggable {
 public:
  // Calls `action` with the process that ran last, while that is at rest.
  virtual void BeforeNextTurn(std::function<void(pid_t)> action) = 0;

 protected:
  ~Debuggable() = default;
};

class Debugger {
 public:
  // Stops the process until gdb connects to this loopback port, or to any if it is 0.
  static absl::StatusOr<std::unique_ptr<Debugger>> Attach(pid_t process, uint16_t port);

  Debugger(pid_t server, int output) : server_(server), output_(output) {}
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;
  // The process must have ended, and then gdbserver does too.
  ~Debugger();

  // What gdb must be told.
  const std::vector<std::string>& commands() const { return commands_; }

 private:
  pid_t server_;
  int output_;
  std::vector<std::string> commands_;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_DEBUGGER_H_
