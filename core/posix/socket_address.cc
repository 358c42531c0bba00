#include "dejanet/core/posix/socket_address.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace dejanet {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

std::vector<SocketAddress> AddressesOf(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (host.find('\0') != std::string::npos ||
      getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) {
    return {};
  }
  std::vector<SocketAddress> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::memcpy(addresses.emplace_back().data(), entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(first);
  return addresses;
}

}  // namespace

SocketAddress::SocketAddress(const Address& address, int family) {
  if (family == AF_INET && std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), &address.ip[0])) {
    sockaddr_in v4{.sin_family = AF_INET};
    std::memcpy(&v4.sin_addr, &address.ip[kMappedPrefix.size()], sizeof(v4.sin_addr));
    std::memcpy(&v6_, &v4, sizeof(v4));
  } else {
    v6_.sin6_family = AF_INET6;
    std::memcpy(&v6_.sin6_addr, address.ip.data(), address.ip.size());
  }
  set_port(address.port);
}

Address SocketAddress::ToAddress() const {
  Address address{.port = ntohs(v6_.sin6_port)};
  if (family() == AF_INET) {
    sockaddr_in v4;
    std::memcpy(&v4, &v6_, sizeof(v4));
    std::copy(kMappedPrefix.begin(), kMappedPrefix.end(), address.ip.begin());
    std::memcpy(&address.ip[kMappedPrefix.size()], &v4.sin_addr, sizeof(v4.sin_addr));
  } else {
    std::memcpy(address.ip.data(), &v6_.sin6_addr, address.ip.size());
  }
  return address;
}

std::vector<SocketAddress> ParseHost(const std::string& host) {
  return AddressesOf(host, AI_NUMERICHOST);
}

std::vector<SocketAddress> LookUpHost(const std::string& host) { return AddressesOf(host, 0); }

}  // namespace dejanet
