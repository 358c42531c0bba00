#include "tests/interop/server.h"

#include <csignal>
#include <filesystem>
#include <stdexcept>

#include "dejanet/core/posix/reserved_port.h"

namespace dejanet::interop {

std::string Dejanet() {
  return std::filesystem::read_symlink("/proc/self/exe").string() + ".runfiles/dejanet/dejanet";
}

ReservedPort::ReservedPort() {
  SocketAddress address;
  socket_ = ReserveLoopbackPort(address);
  if (!socket_.valid()) throw std::runtime_error("no free port");
  number_ = address.ToAddress().port;
}

std::string ReservedPort::ListenerLine() const {
  return "listener " + std::to_string(number_) + " 127.0.0.1\n";
}

Server::Server(Kind kind, const std::string& options) : kind_(kind), conf_(Configure(options)) {
  Restart();
}

std::string Server::Configure(const std::string& options) {
  // Started as root, either would otherwise become a user who cannot read the test's files.
  return folder_.Write("broker.conf", "user root\n" + port_.ListenerLine() + options);
}

void Server::Restart() {
  process_.reset();
  process_.emplace(kind_ == kOurs ? std::vector<std::string>{Dejanet(), "broker", "-c", conf_}
                                  : std::vector<std::string>{"mosquitto", "-c", conf_});
  process_->Await(" running");
}

void Server::Reload(const std::string& options, std::string_view outcome) {
  Configure(options);
  process_->Signal(SIGHUP);
  process_->Await(outcome);
}

}  // namespace dejanet::interop
