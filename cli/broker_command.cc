// `dejanet broker`: the broker on real sockets, configured by a mosquitto.conf.

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/cli/broker_log.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/privileges.h"
#include "dejanet/core/access/access.h"
#include "dejanet/core/broker/broker.h"
#include "dejanet/core/layers/layers.h"
#include "dejanet/core/posix/posix_port.h"
#include "dejanet/scenarios/disk_files.h"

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
    if (signal == SIGHUP) {
      reload_ = true;
    } else {
      ++stops_;
    }
    port_->Wake();
  }

  static inline PosixPort* port_ = nullptr;
  static inline std::atomic<bool> reload_ = false;
  static inline std::atomic<int> stops_ = 0;
};

// The soft limit is low only for the sake of programs that use select().
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Starting empty would look like a successful move from Mosquitto, until a client missed its data.
absl::Status CheckNoMosquittoDatabase(const mqtt::BrokerSettings& settings) {
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  const std::string journal = mqtt::JournalNameOf(settings);
  if (!settings.persistence || exists(journal + ".0") || exists(journal + ".1")) {
    return absl::OkStatus();
  }
  for (const std::string& database : {journal, PathBeside(journal, "mosquitto.db")}) {
    if (!exists(database)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        database, " holds Mosquitto's sessions and retained messages, which dejanet cannot read. ",
        "Let Mosquitto deliver what is queued, and note the retained messages to publish again ",
        "(mosquitto_sub -v -t '#' --retained-only). Then move that file away, or name another ",
        "persistence_location"));
  }
  return absl::OkStatus();
}

// A mosquitto.conf, with the contents of the files that it names.
struct Configuration {
  mqtt::MosquittoConf conf;
  mqtt::BrokerLayers layers;
};

absl::StatusOr<Configuration> Load(const std::string& file) {
  absl::StatusOr<mqtt::MosquittoConf> conf =
      file.empty() ? mqtt::MosquittoConf{} : LoadMosquittoConf(file);
  if (!conf.ok()) return conf.status();
  if (absl::Status status = LoadAccess(conf->settings, ReadTextFile); !status.ok()) return status;
  absl::StatusOr<mqtt::BrokerLayers> layers =
      mqtt::BrokerLayers::Load(conf->settings, ReadTextFile);
  if (!layers.ok()) return layers.status();
  return Configuration{*std::move(conf), *std::move(layers)};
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

  absl::Status Start();
  void ServeUntilStopped(Signals& signals);

 private:
  // Reads the file and all that it names, and applies all of it or none.
  absl::Status Configure();
  absl::Status LeaveRoot(const std::string& user);
  void Reload();
  void Poll();

  void OnLog(LogLevel level, std::string_view line) override { log_.Add(level, line); }
  void StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) override {
    layers_.Stack(connection, listener);
  }

  BrokerLog log_{STDERR_FILENO};
  PosixPort& port_;
  std::string file_;
  std::optional<std::string> user_;  // As at the start.
  mqtt::BrokerLayers layers_;
  Loop loop_;
  mqtt::Broker broker_{loop_, {}, this};
};

absl::Status Service::Start() {
  if (geteuid() != 0) return Configure();
  const absl::StatusOr<mqtt::MosquittoConf> conf =
      file_.empty() ? mqtt::MosquittoConf{} : LoadMosquittoConf(file_);
  if (!conf.ok()) return conf.status();
  if (!conf->user.empty()) {
    // First, so that the journal is that user's own.
    const absl::Status status = LeaveRoot(conf->user);
    return status.ok() ? Configure() : status;
  }
  // The file may name keys or a journal that only root can open. No client is served before this.
  if (absl::Status status = Configure(); !status.ok()) return status;
  absl::Status status = LeaveRoot("mosquitto");
  if (absl::IsNotFound(status)) {
    log_.Warn(
        "staying root, since this system has no user mosquitto or nobody; name one in `user`");
    return absl::OkStatus();
  }
  if (const absl::Status reload = Load(file_).status(); status.ok() && !reload.ok()) {
    log_.Warn(absl::StrCat("SIGHUP will not work until that user can read ", reload.message()));
  }
  return status;
}

absl::Status Service::LeaveRoot(const std::string& user) {
  absl::Status status = BecomeUser(user);
  if (status.ok()) log_.Info(absl::StrCat("changed to user id ", geteuid()));
  return status;
}

absl::Status Service::Configure() {
  absl::StatusOr<Configuration> loaded = Load(file_);
  if (!loaded.ok()) return loaded.status();
  auto& [conf, layers] = *loaded;
  const mqtt::BrokerSettings& settings = conf.settings;
  if (absl::Status status = CheckNoMosquittoDatabase(settings); !status.ok()) return status;
  absl::Status status = broker_.Update(settings);
  if (const int code = port_.TakeErrno(); code != 0 && !status.ok()) {
    return {status.code(), absl::StrCat(status.message(), " (", std::strerror(code), ")")};
  }
  if (!status.ok()) return status;
  layers_.Replace(std::move(layers));

  if (!user_) user_ = conf.user;
  if (user_ != conf.user) log_.Warn("changing `user` takes a restart");

  for (const auto& [name, file, line] : conf.ignored) {
    log_.Warn(absl::StrCat(file, ":", line, ": ignored option ", name));
  }
  size_t index = 0;
  for (const mqtt::ListenerSettings& listener : ListenersOf(settings)) {
    log_.Info(DescribeListener(listener, broker_.port(index++)));
  }
  if (!AllowsAnonymous(settings) && settings.password_file.empty()) {
    log_.Warn("no client can connect without password_file or allow_anonymous true");
  }
  return status;
}

void Service::Reload() {
  const absl::Status status = Configure();
  if (status.ok()) return log_.Info("reloaded the settings");
  log_.Warn(absl::StrCat("keeping the old settings: ", status.message()));
}

void Service::Poll() {
  loop_.Poll(log_.behind() ? std::chrono::milliseconds(50) : kForever);
  if (log_.behind()) log_.Flush();
}

void Service::ServeUntilStopped(Signals& signals) {
  log_.Info("dejanet broker running");
  while (signals.stops() == 0) {
    if (signals.TakeReload()) {
      Reload();
    } else {
      Poll();
    }
  }
  log_.Info("stopping");
  broker_.Stop();
  // A second signal ends the wait for clients that do not read.
  while (!broker_.stopped() && signals.stops() == 1) Poll();
  log_.Info("stopped");
}

}  // namespace

Exit BrokerCommand(const std::string& conf_file) {
  RaiseDescriptorLimit();
  Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
  if (!port.ok()) return BadInput(absl::UnavailableError(std::string(Describe(port.error()))));
  Signals signals(**port);
  Service service(**port, conf_file);
  if (const absl::Status status = service.Start(); !status.ok()) return BadInput(status);
  service.ServeUntilStopped(signals);
  return Exit::kPassed;
}

}  // namespace dejanet::cli
