// TCP sockets over IPv4, on the simulated network. The machine has no IPv6, and no service that a
// Unix socket could reach.

#ifndef DEJANET_SIM_GUEST_SHIM_SOCKETS_H_
#define DEJANET_SIM_GUEST_SHIM_SOCKETS_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/shim/descriptors.h"
#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

// The socket calls. As it stands, it is a Unix socket that is not connected.
class Socket : public Description {
 public:
  Socket* AsSocket() final { return this; }
  uint32_t Events() const override { return POLLOUT | POLLHUP; }
  Word Read(std::span<char> /*out*/, bool /*peek*/) override { return -ENOTCONN; }
  Word Write(std::string_view /*bytes*/) override { return -ENOTCONN; }

  virtual Word Bind(const sockaddr_in& address);
  virtual Word Listen() { return -EINVAL; }
  virtual Word Accept(sockaddr* /*peer*/, socklen_t* /*size*/, int /*flags*/) { return -EINVAL; }
  virtual Word Connect(const sockaddr_in& /*address*/) { return -ENOENT; }
  virtual Word Shutdown(int /*how*/) { return -ENOTCONN; }
  virtual Word GetName(bool of_peer, sockaddr* out, socklen_t* size);
  // The simulator's number for a connection, or else -1.
  virtual int connection() const { return -1; }

  Word SetOption(int level, int name, const void* value, socklen_t size);
  Word GetOption(int level, int name, void* value, socklen_t* size);

 private:
  virtual int TakeError() { return 0; }

  // By level and name. They are only remembered.
  std::vector<std::pair<std::pair<int, int>, int>> options_;
};

Word OpenSocket(int domain, int type, int protocol);
// The simulator has changed its view.
void OnSocketChanged(uint16_t number);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_SOCKETS_H_
