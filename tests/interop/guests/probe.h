// What the files of the probe share.

#ifndef DEJANET_TESTS_INTEROP_GUESTS_PROBE_H_
#define DEJANET_TESTS_INTEROP_GUESTS_PROBE_H_

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

inline std::string argument;
inline std::map<std::string, void (*)()> probes;

inline bool AddProbes(decltype(probes) more) { return probes.merge(more), true; }

inline void Say(const std::string& line) { std::puts(line.c_str()); }
inline std::string Outcome(int64_t result) {
  return result < 0 ? strerrorname_np(errno) : std::to_string(result);
}

// The socket, or -1 with errno set. With no host it listens.
inline int Open(const char* host, const char* port) {
  const addrinfo hints{.ai_flags = host == nullptr ? AI_PASSIVE : 0,
                       .ai_family = AF_INET,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host, port, &hints, &found) != 0) return errno = ENOENT, -1;
  const int stream = socket(found->ai_family, found->ai_socktype, 0);
  int result = (host != nullptr ? connect : bind)(stream, found->ai_addr, found->ai_addrlen);
  if (host == nullptr && result == 0) result = listen(stream, SOMAXCONN);
  freeaddrinfo(found);
  return result == 0 ? stream : -1;
}

#endif  // DEJANET_TESTS_INTEROP_GUESTS_PROBE_H_
