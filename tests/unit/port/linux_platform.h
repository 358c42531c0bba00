// The Linux port, with a resolver that asks no name server.

#ifndef DEJANET_TESTS_UNIT_PORT_LINUX_PLATFORM_H_
#define DEJANET_TESTS_UNIT_PORT_LINUX_PLATFORM_H_

#include <memory>
#include <utility>

#include "dejanet/core/posix/posix_port.h"
#include "tests/unit/port/platform.h"

namespace dejanet {

inline std::vector<SocketAddress> KnowsOnlyLocalhost(const std::string& host) {
  return ParseHost(host == "localhost" ? "127.0.0.1" : "");
}

class LinuxPlatform final : public Platform {
 public:
  explicit LinuxPlatform(Resolver resolver = KnowsOnlyLocalhost)
      : port_(Must(PosixPort::Create(std::move(resolver)))) {}

  PosixPort& port() override { return *port_; }
  std::span<const Readiness> Tick() override { return port_->Wait(std::chrono::milliseconds(1)); }

 private:
  std::unique_ptr<PosixPort> port_;
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_PORT_LINUX_PLATFORM_H_
