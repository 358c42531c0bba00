// `dejanet broker` or Debian's Mosquitto, as a child process on a free loopback port.
//
//   Server server(Server::kOurs, "allow_anonymous true\n");

#ifndef DEJANET_TESTS_INTEROP_SERVER_H_
#define DEJANET_TESTS_INTEROP_SERVER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "dejanet/core/posix/descriptor.h"
#include "tests/interop/process.h"

namespace dejanet::interop {

// The path of //:dejanet, which must be in the `data` of this binary.
std::string Dejanet();

// A loopback port that stays bound, without listening, so that the kernel gives it to nobody else
// while a server starts or restarts.
class ReservedPort {
 public:
  ReservedPort();

  uint16_t number() const { return number_; }
  // For a configuration file.
  std::string ListenerLine() const;

 private:
  Descriptor socket_;
  uint16_t number_ = 0;
};

class Server {
 public:
  enum Kind : uint8_t { kOurs, kMosquitto };

  // `options` follow the listener's line. Returns once it listens.
  Server(Kind kind, const std::string& options);

  uint16_t port() const { return port_.number(); }
  Process& process() { return *process_; }

  // Kills it if it still runs.
  void Restart();
  // Rewrites the options, sends SIGHUP, and waits for the log to say `outcome`.
  void Reload(const std::string& options, std::string_view outcome = "reloaded");

 private:
  std::string Configure(const std::string& options);

  Kind kind_;
  Folder folder_;
  ReservedPort port_;
  std::string conf_;
  std::optional<Process> process_;
};

}  // namespace dejanet::interop

#endif  // DEJANET_TESTS_INTEROP_SERVER_H_
