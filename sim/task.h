// Blocking code on a simulated node. It runs on a fibre, and virtual time passes while it waits.
//
//   Spawn(node, [](Task& task) {
//     Result<ConnectionId> server = task.Connect("server", 7);
//     if (!server.ok() || task.Send(*server, "hello") != Error::kNone) return;
//     char reply[5];
//     Result<size_t> count = task.Receive(*server, reply, 1s);
//   });
//
// A crash unwinds the task's stack with an exception, which a catch-all must throw again. C code
// in a task uses sim/c/dejanet.h. A call for the real machine's sockets, clocks or sleep ends the
// run in an error.

#ifndef DEJANET_SIM_TASK_H_
#define DEJANET_SIM_TASK_H_

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/loop/connection.h"
#include "dejanet/sim/node.h"

namespace dejanet {

class Task {
 public:
  // The task whose code is running, or null.
  static Task* Current();

  virtual Node& node() = 0;
  // For code that has only Current() to find its state by. It outlives the task's stack.
  virtual std::shared_ptr<void>& attachment() = 0;
  virtual void Sleep(Duration duration) = 0;

  // Waits give kTimedOut when their time is up.
  virtual Result<ConnectionId> Connect(std::string_view host, uint16_t port, Duration timeout) = 0;
  virtual Result<ConnectionId> Listen(uint16_t port) = 0;
  virtual Result<ConnectionId> Accept(ConnectionId listener, Duration timeout) = 0;
  // Waits until the socket has taken all of `bytes`.
  virtual Error Send(ConnectionId connection, std::string_view bytes) = 0;
  // Never waits: gives how many the socket took, which is not zero, or kWouldBlock.
  virtual Result<size_t> TrySend(ConnectionId connection, std::string_view bytes) = 0;
  // Waits for at least one byte, and gives kEndOfStream when there will be none. With a timeout of
  // zero, it gives what has arrived or kTimedOut at once.
  virtual Result<size_t> Receive(ConnectionId connection, std::span<char> out,
                                 Duration timeout) = 0;
  virtual void Close(ConnectionId connection) = 0;

  Result<ConnectionId> Connect(std::string_view host, uint16_t port) {
    return Connect(host, port, kForever);
  }
  Result<ConnectionId> Accept(ConnectionId listener) { return Accept(listener, kForever); }
  Result<size_t> Receive(ConnectionId connection, std::span<char> out) {
    return Receive(connection, out, kForever);
  }

 protected:
  ~Task() = default;
};

// Starts `body` at the node's next poll. When it returns, its connections close.
void Spawn(Node& node, std::function<void(Task&)> body);

namespace internal {

// If set, it is told of each switch between tasks. Null stands for the code outside them.
inline void (*on_task_switch)(Task* from, Task* to) = nullptr;

}  // namespace internal

}  // namespace dejanet

#endif  // DEJANET_SIM_TASK_H_
