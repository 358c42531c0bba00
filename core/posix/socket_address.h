// An IPv4 or IPv6 address as the socket calls take it, and the ways to come by one.

#ifndef DEJANET_CORE_POSIX_SOCKET_ADDRESS_H_
#define DEJANET_CORE_POSIX_SOCKET_ADDRESS_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "dejanet/core/port/port.h"

namespace dejanet {

class SocketAddress {
 public:
  SocketAddress() = default;
  // An IPv4 address stays mapped into IPv6 if `family` is AF_INET6.
  SocketAddress(const Address& address, int family);

  // Stands for every local address of the family.
  static SocketAddress Any(sa_family_t family) {
    SocketAddress any;
    any.v6_.sin6_family = family;
    return any;
  }

  Address ToAddress() const;
  int family() const { return v6_.sin6_family; }
  // Both families keep the port in the same place.
  void set_port(uint16_t port) { v6_.sin6_port = htons(port); }

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&v6_); }
  const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&v6_); }
  socklen_t size() const { return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(v6_); }

 private:
  sockaddr_in6 v6_{};  // The larger of the two.
};

// Each is empty if `host` has no address. ParseHost() knows only numeric hosts and never blocks.
std::vector<SocketAddress> ParseHost(const std::string& host);
std::vector<SocketAddress> LookUpHost(const std::string& host);

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_SOCKET_ADDRESS_H_
