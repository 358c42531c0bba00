// Name lookup, among the simulated nodes.

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <memory>
#include <string_view>

#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/replace.h"

namespace dejanet::shim {
namespace {

struct Entry {
  addrinfo info;
  sockaddr_in address;
  std::array<char, NI_MAXHOST> name;
};

// What a hostent points to.
struct HostParts {
  std::array<char*, 2> addresses;
  uint32_t address;
  std::array<char, 256> name;
};

template <size_t kSize>
char* CopyName(std::string_view name, std::array<char, kSize>& out) {
  *std::copy_n(name.data(), std::min(name.size(), kSize - 1), out.data()) = '\0';
  return out.data();
}

// In the host's byte order, or minus an errno.
Word Resolve(const char* name, int flags) {
  if (name == nullptr) return (flags & AI_PASSIVE) != 0 ? INADDR_ANY : INADDR_LOOPBACK;
  if (in_addr number{}; inet_pton(AF_INET, name, &number) == 1) return ntohl(number.s_addr);
  return (flags & AI_NUMERICHOST) != 0 ? -ENOENT : Ask(Op::kResolve, 0, 0, name);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are reserved.

DEJANET_REPLACEMENT int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                                    addrinfo** out) {
  const addrinfo wanted = hints != nullptr ? *hints : addrinfo{};
  if (wanted.ai_family != AF_UNSPEC && wanted.ai_family != AF_INET) return EAI_FAMILY;
  uint16_t port = 0;
  if (const std::string_view digits = service != nullptr ? service : "";
      std::from_chars(digits.begin(), digits.end(), port).ptr != digits.end()) {
    GiveUp("looked a service up by name, which is not simulated: give the port's number");
  }
  const Word address = Resolve(name, wanted.ai_flags);
  if (address < 0) return address == -EAGAIN ? EAI_AGAIN : EAI_NONAME;
  auto* entry =
      new Entry{{.ai_family = AF_INET,
                 .ai_socktype = wanted.ai_socktype != 0 ? wanted.ai_socktype : SOCK_STREAM,
                 .ai_protocol = wanted.ai_protocol,
                 .ai_addrlen = sizeof(sockaddr_in)},
                {AF_INET, htons(port), {htonl(static_cast<uint32_t>(address))}}};
  entry->info.ai_addr = reinterpret_cast<sockaddr*>(&entry->address);
  if ((wanted.ai_flags & AI_CANONNAME) != 0 && name != nullptr)
    entry->info.ai_canonname = CopyName(name, entry->name);
  *out = &entry->info;
  return 0;
}

DEJANET_REPLACEMENT void freeaddrinfo(addrinfo* info) noexcept {
  delete reinterpret_cast<Entry*>(info);
}

DEJANET_REPLACEMENT int gethostbyname2_r(const char* name, int family, hostent* host, char* buffer,
                                         size_t size, hostent** out, int* error) {
  *out = nullptr;
  void* place = buffer;
  if (std::align(alignof(HostParts), sizeof(HostParts), place, size) == nullptr) {
    *error = NETDB_INTERNAL;
    return errno = ERANGE;
  }
  const Word found = family == AF_INET ? Resolve(name, 0) : -ENOENT;
  if (found < 0) {
    *error = found == -EAGAIN ? TRY_AGAIN : HOST_NOT_FOUND;
    return found == -EAGAIN ? EAGAIN : 0;
  }
  auto* parts = new (place) HostParts{.address = htonl(static_cast<uint32_t>(found))};
  parts->addresses[0] = reinterpret_cast<char*>(&parts->address);
  *host = {CopyName(name, parts->name), &parts->addresses[1], AF_INET, sizeof(parts->address),
           parts->addresses.data()};
  *out = host;
  return 0;
}

DEJANET_REPLACEMENT int gethostbyname_r(const char* name, hostent* host, char* buffer, size_t size,
                                        hostent** out, int* error) {
  return gethostbyname2_r(name, AF_INET, host, buffer, size, out, error);
}

DEJANET_REPLACEMENT hostent* gethostbyname2(const char* name, int family) {
  static constinit HostParts parts{};
  static constinit hostent host{};
  hostent* found = nullptr;
  gethostbyname2_r(name, family, &host, reinterpret_cast<char*>(&parts), sizeof(parts), &found,
                   &h_errno);
  return found;
}

DEJANET_REPLACEMENT hostent* gethostbyname(const char* name) {
  return gethostbyname2(name, AF_INET);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace dejanet::shim
