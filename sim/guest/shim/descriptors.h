// File descriptors that the shim serves itself. Each holds its number with a real descriptor of
// /dev/null, so that the kernel numbers the guest's files around them.

#ifndef DEJANET_SIM_GUEST_SHIM_DESCRIPTORS_H_
#define DEJANET_SIM_GUEST_SHIM_DESCRIPTORS_H_

#include <poll.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

class Counter;
class Epoll;
class Socket;

// An epoll instance's interest in one descriptor.
class Watcher {
 public:
  virtual void OnChanged() = 0;
  virtual void OnClosed() = 0;

 protected:
  ~Watcher() = default;
};

// What one or more descriptors refer to. Nothing here blocks: it gives -EAGAIN instead.
class Description {
 public:
  virtual ~Description();

  virtual Word Read(std::span<char> /*out*/, bool /*peek*/) { return -EINVAL; }
  virtual Word Write(std::string_view /*bytes*/) { return -EINVAL; }
  // POLLIN and its kin.
  virtual uint32_t Events() const { return POLLIN | POLLOUT; }
  virtual size_t Unread() const { return 0; }
  virtual size_t Unacknowledged() const { return 0; }
  virtual Counter* AsCounter() { return nullptr; }
  virtual Epoll* AsEpoll() { return nullptr; }
  virtual Socket* AsSocket() { return nullptr; }

  // Call it when Events() may have gained one.
  void Changed() const;

  bool nonblocking = false;
  int64_t receive_timeout = 0;  // Zero means none.
  int64_t send_timeout = 0;
  std::vector<Watcher*> watchers;
};

// `flags` may have O_NONBLOCK and O_CLOEXEC. Gives the descriptor.
Word Install(std::shared_ptr<Description> description, int flags);
void InstallAt(int descriptor, std::shared_ptr<Description> description);
// Null for a real file.
Description* Find(int descriptor);
// For use across a wait, in which another thread may close it.
std::shared_ptr<Description> Hold(int descriptor);

// Waits for one of `events`, unless the description or `flags` say not to. Gives 0 if it came.
Word AwaitEvents(const Description& description, uint32_t events, int flags = 0);

// `flags` are those of recv() and send(). The descriptor must not be a real file's.
Word Receive(int descriptor, std::span<const iovec> buffers, int flags);
Word Send(int descriptor, std::span<const iovec> buffers, int flags);

// These take any descriptor.
Word Close(int descriptor);
Word Duplicate(const Call& call);
Word Control(const Call& call);
Word ControlDevice(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_DESCRIPTORS_H_
