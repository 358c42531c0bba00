// Listening, accepting, connecting, and opening storage.

#include <netinet/tcp.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <string>
#include <utility>

#include "dejanet/core/posix/file_storage.h"
#include "dejanet/core/posix/posix_port.h"

namespace dejanet {
namespace {

void SetOption(const Descriptor& fd, int level, int name, int value) {
  setsockopt(fd.get(), level, name, &value, sizeof(value));
}

Descriptor OpenSocket(int family, Transport transport) {
  const int type = transport == Transport::kStream ? SOCK_STREAM : SOCK_DGRAM;
  Descriptor fd(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Accepted sockets inherit it from their listener.
  if (fd.valid() && type == SOCK_STREAM) SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  return fd;
}

Descriptor Bind(const SocketAddress& address, Transport transport, bool both_families) {
  Descriptor fd = OpenSocket(address.family(), transport);
  if (!fd.valid()) return {};
  const bool stream = transport == Transport::kStream;
  // A restarted server need not wait out its predecessor's TIME_WAIT.
  if (stream) SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.family() == AF_INET6) SetOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, !both_families);
  if (bind(fd.get(), address.data(), address.size()) != 0) return {};
  // The kernel cuts the backlog down to net.core.somaxconn.
  if (stream && listen(fd.get(), INT_MAX) != 0) return {};
  return fd;
}

// accept(2): these are troubles of the one new connection, to be treated like EAGAIN.
bool IsAboutTheNewcomer(int code) {
  return code == ECONNABORTED || code == ENETDOWN || code == EPROTO || code == ENOPROTOOPT ||
         code == EHOSTDOWN || code == ENONET || code == EHOSTUNREACH || code == EOPNOTSUPP ||
         code == ENETUNREACH;
}

}  // namespace

Result<Socket> PosixPort::Listen(Transport transport, std::string_view host, uint16_t port) {
  std::vector<SocketAddress> addresses = ParseHost(std::string(host));
  if (host.empty()) {
    addresses = {SocketAddress::Any(AF_INET6), SocketAddress::Any(AF_INET)};
  } else if (addresses.empty()) {
    addresses = lookups_.ResolveNow(std::string(host));
    std::partition(addresses.begin(), addresses.end(),
                   [](const SocketAddress& address) { return address.family() == AF_INET; });
  }
  int code = 0;
  for (SocketAddress& address : addresses) {
    address.set_port(port);
    Descriptor fd = Bind(address, transport, /*both_families=*/host.empty());
    if (fd.valid()) {
      return Add({.fd = std::move(fd),
                  .stage = Stage::kOpen,
                  .transport = transport,
                  .family = static_cast<uint8_t>(address.family())});
    }
    code = errno;
    if (code != EAFNOSUPPORT && code != EADDRNOTAVAIL) break;
  }
  errno_ = code == EADDRINUSE ? 0 : code;
  return addresses.empty() ? Error::kNameNotFound : ErrorFromErrno(code);
}

Result<Socket> PosixPort::Accept(Socket listener) {
  if (At(listener).transport != Transport::kStream) return Error::kInvalidArgument;
  SocketAddress peer;
  socklen_t size = sizeof(peer);
  Descriptor fd(accept4(At(listener).fd.get(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!fd.valid()) return IsAboutTheNewcomer(errno) ? Error::kWouldBlock : ErrorFromErrno(errno);
  return Add({.fd = std::move(fd), .peer = peer.ToAddress(), .stage = Stage::kOpen});
}

Result<Socket> PosixPort::Connect(Transport transport, std::string_view host, uint16_t port,
                                  uint64_t token) {
  const Socket socket = Add(
      {.token = token, .peer = {.port = port}, .stage = Stage::kResolving, .transport = transport});
  if (std::vector<SocketAddress> numeric = ParseHost(std::string(host)); !numeric.empty()) {
    OnResolved(socket, std::move(numeric));
  } else if (!lookups_.Start(socket, std::string(host))) {
    Close(socket);
    return Error::kOutOfMemory;
  }
  return socket;
}

void PosixPort::OnResolved(Socket socket, std::vector<SocketAddress> addresses) {
  if (!addresses.empty()) Notify(socket, {.resolved = true});
  std::reverse(addresses.begin(), addresses.end());
  At(socket).untried = std::move(addresses);
  TryNextAddress(socket, Error::kNameNotFound);
}

void PosixPort::TryNextAddress(Socket socket, Error latest_failure) {
  Entry& entry = At(socket);
  SetEvents(socket, 0);
  while (!entry.untried.empty()) {
    SocketAddress address = entry.untried.back();
    entry.untried.pop_back();
    address.set_port(entry.peer.port);
    entry.peer = address.ToAddress();
    entry.family = static_cast<uint8_t>(address.family());
    entry.fd = {};
    entry.fd = OpenSocket(address.family(), entry.transport);
    if (entry.fd.valid()) {
      // With others to try, a silent address gets a few seconds instead of two minutes.
      if (!entry.untried.empty()) SetOption(entry.fd, IPPROTO_TCP, TCP_SYNCNT, 1);
      const int result = connect(entry.fd.get(), address.data(), address.size());
      entry.stage = Stage::kConnecting;
      if ((result == 0 || errno == EINPROGRESS) && SetEvents(socket, EPOLLOUT)) return;
    }
    // "Refused" at one address says more than "no IPv6 here" at the next.
    if (latest_failure != Error::kRefused) latest_failure = ErrorFromErrno(errno);
  }
  entry.fd = {};
  entry.stage = Stage::kFailed;
  Notify(socket, {.failure = latest_failure});
}

void PosixPort::FinishConnect(Socket socket) {
  Entry& entry = At(socket);
  int code = 0;
  socklen_t size = sizeof(code);
  getsockopt(entry.fd.get(), SOL_SOCKET, SO_ERROR, &code, &size);
  // With nobody listening on a local port, TCP may give the socket that very port and connect it
  // to itself.
  if (code == 0 && LocalAddress(socket) == entry.peer) code = ECONNREFUSED;
  // These two mean that it did connect, and that the peer has already reset it.
  if (code != 0 && code != ECONNRESET && code != EPIPE) {
    return TryNextAddress(socket, ErrorFromErrno(code));
  }
  entry.untried.clear();
  entry.stage = Stage::kOpen;
  Notify(socket, {.connected = true});
  ApplyInterest(socket);
}

Result<Storage*> PosixPort::OpenStorage(std::string_view name) {
  std::erase_if(storages_, [](const auto& storage) { return !storage->is_open(); });
  auto storage = std::make_unique<FileStorage>(*this);
  const Error error = storage->Open(std::string(name));
  errno_ = error == Error::kIo ? errno : 0;
  if (error != Error::kNone) return error;
  return storages_.emplace_back(std::move(storage)).get();
}

}  // namespace dejanet
