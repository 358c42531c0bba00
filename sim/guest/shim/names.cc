// Name lookup, among the simulated nodes.

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>

#include "sim/guest/shim/link.h"
#include "sim/guest/shim/replace.h"

namespace dejanet::shim {
namespace {

struct Entry {
  addrinfo info;
  sockaddr_in address;
};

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
  *out = &entry->info;
  return 0;
}

DEJANET_REPLACEMENT void freeaddrinfo(addrinfo* info) noexcept {
  delete reinterpret_cast<Entry*>(info);
}

DEJANET_REPLACEMENT hostent* gethostbyname(const char* name) {
  static constinit uint32_t address = 0;
  static std::array<char*, 2> addresses{};
  static constinit hostent host{};
  const Word found = Resolve(name, 0);
  if (found < 0) {
    h_errno = found == -EAGAIN ? TRY_AGAIN : HOST_NOT_FOUND;
    return nullptr;
  }
  address = htonl(static_cast<uint32_t>(found));
  addresses[0] = reinterpret_cast<char*>(&address);
  host = {const_cast<char*>(name), &addresses[1], AF_INET, sizeof(address), addresses.data()};
  return &host;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace dejanet::shim
