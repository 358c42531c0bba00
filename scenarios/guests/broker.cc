#include "dejanet/scenarios/guests/broker.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "dejanet/model/specs/promises.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/guests/fields.h"

namespace dejanet::guests {
namespace {

constexpr char kConfField[] = "{mosquitto.conf}";
constexpr char kConfFile[] = "mosquitto.conf";
constexpr std::array kAlwaysStated = {"listener", "max_inflight_messages", "max_queued_messages"};

// As on dejanet's own simulated broker, certificates are generated and anybody may connect.
void AddConf(mqtt::BrokerSettings settings, const std::string& name, guest::Program& program) {
  settings.listeners = mqtt::ListenersOf(settings);
  settings.password_file = settings.acl_file = settings.persistence_location = "";
  settings.persistence_file = std::filesystem::path(settings.persistence_file).filename();
  for (mqtt::ListenerSettings& listener : settings.listeners) {
    if (!listener.uses_tls()) continue;
    const TlsCredentials credentials = TestCredentials({.name = name});
    program.files[listener.certfile = "broker.crt"] = credentials.certificate.text;
    program.files[listener.keyfile = "broker.key"] = credentials.key.text;
    program.files[listener.cafile = "ca.crt"] = credentials.authorities.text;
  }
  // The scenario's own lines, if it has any, come first and so apply to every listener.
  std::string& text = program.files[kConfFile];
  text += text.empty() ? "allow_anonymous true\n" : "\nallow_anonymous true\n";
  // Options at their defaults are left out, since only dejanet knows some of them.
  const std::vector<mqtt::Option> defaults = mqtt::ToOptions({.listeners = {{}}});
  for (const auto& [option, value] : mqtt::ToOptions(settings)) {
    if (option == "allow_anonymous") continue;
    const auto usual = std::ranges::find(defaults, option, &mqtt::Option::name);
    if (usual == defaults.end() || usual->value != value ||
        std::ranges::count(kAlwaysStated, option) > 0)
      text.append(option).append(" ").append(value).append("\n");
  }
}

class GuestSubject final : public swarm::Subject, private TraceObserver {
 public:
  GuestSubject(Guest& guest, bool takes_settings)
      : guest_(&guest), takes_settings_(takes_settings) {
    node().sim().trace().Observe(*this);
  }

  Node& node() override { return guest_->node(); }
  void Stop() override { guest_->Stop(); }
  void Start() override { guest_->Start(); }
  void Update(const mqtt::BrokerSettings& /*settings*/) override {}
  bool takes_settings() const override { return takes_settings_; }

 private:
  // To turn away clients that have no password is the broker's right, and no finding.
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    constexpr std::string_view kUnauthorizedCodes = "\x04\x05\x86\x87";
    constexpr int kMostRefusals = 10;
    if (admits_ || event.kind != TraceEvent::Kind::kWrite || event.node != node().index() ||
        event.bytes.size() < 4 || event.bytes[0] != 0x20) {
      return;
    }
    admits_ = event.bytes[3] == 0;
    if (kUnauthorizedCodes.find(event.bytes[3]) == std::string_view::npos ||
        ++refusals_ < kMostRefusals) {
      return;
    }
    node().sim().GiveUp(
        kGuestError,
        std::string(node().name()) +
            " refuses every client as not authorized: let anybody connect, from any address");
  }

  Guest* guest_;
  bool takes_settings_;
  bool admits_ = false;
  int refusals_ = 0;
};

}  // namespace

bool TakesSettings(const BrokerSpec& spec) { return Mentions(spec.program, kConfField); }

guest::Program ProgramFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings,
                          const std::string& name) {
  guest::Program program =
      Fill(spec.program, {{kConfField, kConfFile},
                          {"{name}", name},
                          {"{port}", std::to_string(mqtt::ListenersOf(settings).front().port)}});
  if (TakesSettings(spec)) AddConf(settings, name, program);
  return program;
}

BrokerPromise PromiseFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings) {
  BrokerPromise promise = spec.promise;
  if (!TakesSettings(spec)) return promise;
  promise.window = specs::WindowOf(settings);
  if (!settings.persistence) promise.durability = Durability::kNone;
  return promise;
}

Guest& AddBroker(Sim& sim, MqttJudge& judge, const std::string& name, const BrokerSpec& spec,
                 const mqtt::BrokerSettings& settings) {
  const auto at = [&sim, &judge, index = static_cast<NodeIndex>(sim.node_count())] {
    return judge.At(sim.node(index));
  };
  MqttMonitor& monitor = judge.monitor();
  Guest& guest =
      sim.Make<Guest>(sim, name, ProgramFor(spec, settings, name),
                      GuestOptions{.may_finish = false,
                                   .on_start = [&monitor, at] { monitor.Started(at()); },
                                   .on_stop = [&monitor, at] { monitor.Stopped(at()); },
                                   .on_exit = [&monitor, at] { monitor.Crashed(at()); }});
  std::vector<uint16_t> ports;
  for (const auto& listener : mqtt::ListenersOf(settings)) ports.push_back(listener.port);
  judge.AddBroker(guest.node(), PromiseFor(spec, settings), ports);
  sim.OnSettling([&guest] { guest.Start(); });
  sim.OnSettled([&sim, &guest, name, ports] {
    for (const uint16_t port : ports) {
      if (!guest.running() || guest.node().host().FindListener(port) != nullptr) continue;
      sim.GiveUp(kGuestError, name + " does not listen on port " + std::to_string(port));
    }
  });
  return guest;
}

swarm::Options SwarmAgainst(const std::string& name, const BrokerSpec& spec,
                            swarm::Options options) {
  options.without.Add(swarm::kForOwnBrokerOnly);
  options.grace += spec.promise.slack;
  options.broker = [name, spec](Sim& sim, MqttJudge& judge, const mqtt::BrokerSettings& settings) {
    return std::make_unique<GuestSubject>(AddBroker(sim, judge, name, spec, settings),
                                          TakesSettings(spec));
  };
  return options;
}

}  // namespace dejanet::guests
