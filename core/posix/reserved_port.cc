#include "dejanet/core/posix/reserved_port.h"

namespace dejanet {

Descriptor ReserveLoopbackPort(SocketAddress& address) {
  address = ParseHost("127.0.0.1").front();
  Descriptor fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  socklen_t size = address.size();
  const int yes = 1;
  if (!fd.valid() || bind(fd.get(), address.data(), size) != 0 ||
      setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      setsockopt(fd.get(), SOL_SOCKET, SO_REUSEPORT, &yes, sizeof(yes)) != 0 ||
      getsockname(fd.get(), address.data(), &size) != 0) {
    return {};
  }
  return fd;
}

}  // namespace dejanet
