// `dejanet broker`: the broker on real sockets, configured by a mosquitto.conf.

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/privileges.h"
#include "cli/report/terminal.h"
#include "core/access/access.h"
#include "core/broker/broker.h"
#include "core/layers/layers.h"
#include "core/posix/posix_port.h"
#include "scenarios/disk_files.h"

namespace dejanet::cli {
namespace {

using mqtt::LogLevel;

// Turns signals into requests that the loop finds between polls.
class Signals {
 public:
  explicit Signals(PosixPort& port) {
    port_ = &port;
    std::signal(SIGPIPE, SIG_IGN);  // Whoever reads the log may go away.
    std::signal(SIGXFSZ, SIG_IGN);  // The journal treats a size limit as a full disk.
    // Scripts for Mosquitto send these, to save its database and to log its subscriptions.
    std::signal(SIGUSR1, SIG_IGN);
    std::signal(SIGUSR2, SIG_IGN);
    for (const int signal : kHandled) std::signal(signal, OnSignal);
  }
  ~Signals() {
    for (const int signal : kHandled) std::signal(signal, SIG_IGN);
  }

  bool TakeReload() { return reload_ && reload_.exchange(false); }
  int stops() const { return stops_; }

 private:
  static constexpr int kHandled[] = {SIGHUP, SIGINT, SIGTERM};

  static void OnSignal(int signal) {
    signal == SIGHUP ? void(reload_ = true) : void(++stops_);
    port_->Wake();
  }

  static inline PosixPort* port_ = nullptr;
  static inline std::atomic<bool> reload_ = false;
  static inline std::atomic<int> stops_ = 0;
};

void Log(LogLevel level, std::string_view text) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char stamp[32];
  std::strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime_r(&now, &parts));
  std::fprintf(stderr, "%s %s%s\n", stamp, level == LogLevel::kWarning ? "warning: " : "",
               Printable(text).c_str());
}

// The soft limit is low only for the sake of programs that use select().
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Before any file but the settings is opened, so that the journal is the user's own, and a reload
// can read whatever the start could.
absl::Status LeaveRoot(const std::string& conf_file) {
  if (geteuid() != 0) return absl::OkStatus();
  if (conf_file.empty()) {
    // It will open no file. A container may have only root, though.
    if (!BecomeUser("nobody").ok()) Log(LogLevel::kWarning, "staying root");
    return absl::OkStatus();
  }
  const absl::StatusOr<mqtt::MosquittoConf> conf = LoadMosquittoConf(conf_file);
  if (!conf.ok()) return conf.status();
  if (conf->user.empty()) {
    Log(LogLevel::kWarning, "staying root; `user NAME` in the file would change that");
    return absl::OkStatus();
  }
  absl::Status status = BecomeUser(conf->user);
  if (status.ok()) Log(LogLevel::kInfo, absl::StrCat("changed to user id ", geteuid()));
  return status;
}

std::string DescribeListener(const mqtt::ListenerSettings& listener, uint16_t port) {
  return absl::StrCat("listening on ", listener.host.empty() ? "every address" : listener.host,
                      " port ", port, ": MQTT",
                      listener.protocol == mqtt::ListenerProtocol::kMqtt ? "" : " over WebSocket",
                      listener.uses_tls() ? " with TLS" : "");
}

class Service final : mqtt::BrokerListener {
 public:
  Service(PosixPort& port, std::string file) : port_(port), file_(std::move(file)), loop_(port) {}

  // Reads the file and all that it names, and applies all of it or none.
  absl::Status Configure();
  void ServeUntilStopped(Signals& signals);

 private:
  void Reload();

  void OnLog(LogLevel level, std::string_view line) override { Log(level, line); }
  void StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) override {
    layers_.Stack(connection, listener);
  }

  PosixPort& port_;
  std::string file_;
  std::optional<std::string> user_;  // As at the start.
  mqtt::BrokerLayers layers_;
  Loop loop_;
  mqtt::Broker broker_{loop_, {}, this};
};

absl::Status Service::Configure() {
  absl::StatusOr<mqtt::MosquittoConf> conf =
      file_.empty() ? mqtt::MosquittoConf{} : LoadMosquittoConf(file_);
  if (!conf.ok()) return conf.status();
  mqtt::BrokerSettings& settings = conf->settings;
  if (absl::Status status = LoadAccess(settings, ReadTextFile); !status.ok()) return status;
  absl::StatusOr<mqtt::BrokerLayers> layers = mqtt::BrokerLayers::Load(settings, ReadTextFile);
  if (!layers.ok()) return layers.status();
  absl::Status status = broker_.Update(settings);
  if (const int code = port_.TakeErrno(); code != 0 && !status.ok()) {
    return {status.code(), absl::StrCat(status.message(), " (", std::strerror(code), ")")};
  }
  if (!status.ok()) return status;
  layers_.Replace(*std::move(layers));

  if (!user_) user_ = conf->user;
  if (user_ != conf->user) Log(LogLevel::kWarning, "changing `user` takes a restart");

  for (const auto& [name, file, line] : conf->ignored) {
    Log(LogLevel::kWarning, absl::StrCat(file, ":", line, ": ignored option ", name));
  }
  size_t index = 0;
  for (const mqtt::ListenerSettings& listener : ListenersOf(settings)) {
    Log(LogLevel::kInfo, DescribeListener(listener, broker_.port(index++)));
  }
  if (!AllowsAnonymous(settings) && settings.password_file.empty()) {
    Log(LogLevel::kWarning, "no client can connect without password_file or allow_anonymous true");
  }
  return status;
}

void Service::Reload() {
  const absl::Status status = Configure();
  if (status.ok()) return Log(LogLevel::kInfo, "reloaded the settings");
  Log(LogLevel::kWarning, absl::StrCat("keeping the old settings: ", status.message()));
}

void Service::ServeUntilStopped(Signals& signals) {
  Log(LogLevel::kInfo, "dejanet broker running");
  while (signals.stops() == 0) signals.TakeReload() ? Reload() : loop_.Poll();
  Log(LogLevel::kInfo, "stopping");
  broker_.Stop();
  // A second signal ends the wait for clients that do not read.
  while (!broker_.stopped() && signals.stops() == 1) loop_.Poll();
  Log(LogLevel::kInfo, "stopped");
}

}  // namespace

Exit BrokerCommand(const std::string& conf_file) {
  RaiseDescriptorLimit();
  if (const absl::Status status = LeaveRoot(conf_file); !status.ok()) return BadInput(status);
  Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
  if (!port.ok()) return BadInput(absl::UnavailableError(std::string(Describe(port.error()))));
  Signals signals(**port);
  Service service(**port, conf_file);
  if (const absl::Status status = service.Configure(); !status.ok()) return BadInput(status);
  service.ServeUntilStopped(signals);
  return Exit::kPassed;
}

}  // namespace dejanet::cli
