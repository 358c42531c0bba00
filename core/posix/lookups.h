// Name lookups on helper threads, since getaddrinfo() blocks and cannot be interrupted. Threads
// exist only while there is work. A cancelled lookup runs to its end, and nobody waits for it.

#ifndef DEJANET_CORE_POSIX_LOOKUPS_H_
#define DEJANET_CORE_POSIX_LOOKUPS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dejanet/core/port/port.h"
#include "dejanet/core/posix/socket_address.h"

namespace dejanet {

// Called on any thread, possibly after its port is gone. It may block.
using Resolver = std::function<std::vector<SocketAddress>(const std::string& host)>;

class Lookups {
 public:
  struct Answer {
    Socket socket;
    std::vector<SocketAddress> addresses;
  };

  // Wakes `port` when there is an answer.
  Lookups(Port& port, Resolver resolver);
  ~Lookups();

  // False if no thread could be started.
  bool Start(Socket socket, std::string host);
  void Cancel(Socket socket);
  std::vector<Answer> TakeAnswers();
  bool idle() const { return unanswered_ == 0; }

  std::vector<SocketAddress> ResolveNow(const std::string& host) const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  uint32_t unanswered_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_LOOKUPS_H_
