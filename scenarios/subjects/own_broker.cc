#include "dejanet/scenarios/subjects/own.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/broker/broker.h"
#include "dejanet/model/specs/promises.h"
#include "dejanet/scenarios/subjects/promises.h"
#include "dejanet/scenarios/subjects/waits.h"
#include "dejanet/scenarios/subjects/wrapping.h"

namespace dejanet {
namespace {

using mqtt::BrokerSettings;

constexpr Duration kDrainCheckGap = std::chrono::milliseconds(10);

// In the order of DropCause.
constexpr std::array kDropCauses = {"its queue is full",     "it expired",
                                    "it is too large",       "its session ended",
                                    "it may not receive it", "it has used its share of memory"};

// The start of a line of the log that names a client, or nothing for any other line.
std::string ClientNamedIn(std::string_view line) {
  constexpr std::string_view kStart = "client \"";
  return line.starts_with(kStart) ? std::string(line.substr(0, line.find('"', kStart.size()))) : "";
}

// Simulated clients have no credentials, and the files that a mosquitto.conf names are not there.
// A simulated machine has no size unless the scenario gives it one.
BrokerSettings ForSimulation(BrokerSettings settings) {
  settings.memory_limit = settings.memory_limit.value_or(0);
  if (!settings.access) settings.allow_anonymous = true;
  settings.password_file = settings.acl_file = "";
  return settings;
}

// Under TLS or WebSocket, the wire may show no close until the connection has failed to drain.
Duration ConnectTimeoutOf(const BrokerSettings& settings) {
  if (settings.connect_timeout == 0) return kForever;
  const bool wrapped = std::ranges::any_of(settings.listeners, [](const auto& listener) {
    return listener.uses_tls() || listener.protocol == mqtt::ListenerProtocol::kWebSockets;
  });
  return std::chrono::seconds(settings.connect_timeout) +
         (wrapped ? ConnectionOptions().drain_timeout : Duration::zero());
}

// This object outlives the node's crashes; the broker does not.
class BrokerNode final : public BrokerSubject, private mqtt::BrokerListener {
 public:
  explicit BrokerNode(const BrokerAdapter::Arguments& arguments);

  Node& node() const override { return *node_; }
  bool started() const override { return wanted_; }
  void Start() override;
  void Stop() override;
  void Update(const BrokerSettings& settings) override;
  void SetCertificate(const CertificateSpec& certificate) override {
    certificate_ = certificate;
    if (certificate_.name.empty()) certificate_.name = node_->name();
  }
  uint64_t Backlog() const override;
  uint64_t UnreadBacklog() const override;
  std::string_view LastWarning(std::string_view client_id) const override;
  uint64_t HeapBytes() const override {
    return node_->up() && process_->serving ? process_->broker->levels().bytes : 0;
  }

 private:
  // The node's memory.
  struct Process {
    std::optional<mqtt::Broker> broker;
    uint64_t refusals_counted = 0;
    bool serving = false;
  };

  void Boot(Node& node);
  void StopServing();
  void ServeIfWanted();
  void ApplySettings();
  void DeclarePromises();
  void DeclareLimits();

  void StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) override;
  void OnEvent(const Connection& connection, const Event& event) override;
  void OnLog(mqtt::LogLevel level, std::string_view line) override;
  void OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                 mqtt::DropCause cause) override;

  Testbed* testbed_;
  BrokerObserver* observer_;
  BrokerSettings settings_;
  BrokerPromise promise_;
  CertificateSpec certificate_;
  std::vector<std::string> zones_;  // The monitor knows each by its place here.
  // By port. One that an update closed stays, since its clients do and its zone may yet change.
  std::map<uint16_t, mqtt::ListenerSettings> listeners_;
  std::map<std::string, std::string> warnings_;  // The latest about each client.
  Node* node_ = nullptr;
  Process* process_ = nullptr;  // Valid while the node is up.
  bool wanted_ = true;
};

BrokerNode::BrokerNode(const BrokerAdapter::Arguments& arguments)
    : testbed_(&arguments.testbed),
      observer_(&arguments.observer),
      settings_(arguments.settings),
      promise_(arguments.promise),
      certificate_{.name = arguments.name} {
  testbed_->sim().AddNode(arguments.name, [this](Node& node) { Boot(node); });
  testbed_->sim().OnSettling([this] { warnings_.clear(); });
}

void BrokerNode::Boot(Node& node) {
  node_ = &node;
  process_ = &node.Make<Process>();
  node.SetGauges([this] {
    std::vector<Gauge> gauges;
    if (!process_->serving) return gauges;
    const mqtt::BrokerLevels levels = process_->broker->levels();
    gauges.push_back({kQueuePlot, "", static_cast<int64_t>(levels.queued_messages)});
    for (const auto& [name, tokens] : levels.tokens)
      gauges.push_back({"Tokens", name, static_cast<int64_t>(tokens)});
    return gauges;
  });
  DeclarePromises();
  if (!wanted_) testbed_->judge().Stopped(node);
  ServeIfWanted();
}

void BrokerNode::Update(const BrokerSettings& settings) {
  settings_ = settings;
  node_->Run([this] { ApplySettings(); });
}

void BrokerNode::Stop() {
  wanted_ = false;
  node_->Run([this] { StopServing(); });
}

void BrokerNode::Start() {
  wanted_ = true;
  node_->Run([this] { ServeIfWanted(); });
}

void BrokerNode::StopServing() {
  if (!std::exchange(process_->serving, false)) return;
  testbed_->judge().Stopped(*node_);
  process_->broker->Stop();
}

void BrokerNode::ServeIfWanted() {
  if (!wanted_ || process_->serving) return;
  if (process_->broker && !process_->broker->stopped()) {
    DEJANET_CHECK(node_->loop().AddTimer(kDrainCheckGap, {}, [this] { ServeIfWanted(); }).ok());
    return;
  }
  testbed_->judge().Started(*node_);
  process_->broker.emplace(node_->loop(), settings_, static_cast<mqtt::BrokerListener*>(this));
  process_->refusals_counted = 0;
  process_->serving = true;
  ApplySettings();
}

void BrokerNode::ApplySettings() {
  if (!process_->serving) return;
  if (const absl::Status status = mqtt::Validate(settings_); !status.ok()) {
    return testbed_->Misuse(*node_, std::string(status.message()));
  }
  DeclarePromises();
  DeclareLimits();
  const absl::Status status = process_->broker->Update(ForSimulation(settings_));
  if (absl::IsDataLoss(status)) {
    // The real broker exits here. A run damages no journal beyond what a power loss may.
    return node_->Blame(kCrashRule, "refuses its own journal: " + std::string(status.message()));
  }
  if (!status.ok()) testbed_->Misuse(*node_, std::string(status.message()));
}

void BrokerNode::DeclarePromises() {
  promise_.connect_timeout = ConnectTimeoutOf(settings_);
  testbed_->judge().AddBroker(*node_, specs::PromiseOf(settings_, promise_), PortsOf(settings_));
}

void BrokerNode::DeclareLimits() {
  MqttJudge& judge = testbed_->judge();
  for (const auto& listener : mqtt::ListenersOf(settings_)) listeners_[listener.port] = listener;
  for (const auto& [port, listener] : listeners_) {
    if (std::ranges::count(zones_, listener.zone) == 0) zones_.push_back(listener.zone);
    LimitsPromise limits = specs::LimitsOf(settings_, listener);
    limits.zone = static_cast<uint32_t>(std::ranges::find(zones_, listener.zone) - zones_.begin());
    judge.monitor().LimitsUpdated(judge.At(*node_), judge.ListenerOf(*node_, port), limits);
  }
  testbed_->AllowPause(LongestRefill(settings_, 0));
}

uint64_t BrokerNode::Backlog() const {
  if (!node_->up()) return 0;
  if (node_->stalled()) return 1;
  if (!process_->serving) return wanted_ || (process_->broker && !process_->broker->stopped());
  const mqtt::BrokerBacklog backlog = process_->broker->backlog();
  return backlog.messages + backlog.paused_connections;
}

// What waits in a paused socket cannot be counted, but each message read from it is progress.
// It has to outweigh the copies and exchanges that the message adds to the counted backlogs.
uint64_t BrokerNode::UnreadBacklog() const {
  constexpr uint64_t kUncounted = uint64_t{1} << 48;
  constexpr uint64_t kWeightOfRead = uint64_t{1} << 16;
  if (!LimitsInput(settings_)) return 0;
  const bool serving = node_->up() && process_->serving;
  return kUncounted - (serving ? process_->broker->stats().messages_received * kWeightOfRead : 0);
}

std::string_view BrokerNode::LastWarning(std::string_view client_id) const {
  auto found = warnings_.find(ClientNamedIn("client " + QuoteBytes(client_id)));
  if (found == warnings_.end()) found = warnings_.find("");
  return found == warnings_.end() ? std::string_view() : found->second;
}

void BrokerNode::StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) {
  WrapAccepted(connection, *node_, listener, certificate_);
}

void BrokerNode::OnEvent(const Connection& /*connection*/, const Event& event) {
  if (!Is<event::Accept>(event)) return;
  const uint64_t refusals = process_->broker->stats().connections_refused;
  if (std::exchange(process_->refusals_counted, refusals) == refusals) return;
  observer_->OnRefused();
}

void BrokerNode::OnLog(mqtt::LogLevel level, std::string_view line) {
  node_->Note(line);
  if (level == mqtt::LogLevel::kWarning) warnings_[ClientNamedIn(line)] = line;
}

void BrokerNode::OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                           mqtt::DropCause cause) {
  const MessageView message = ViewOf(outgoing);
  node_->Note("dropped " + Mention(message) + " for " + std::string(client_id) + ": " +
              kDropCauses[static_cast<size_t>(cause)]);
  if (cause != mqtt::DropCause::kSessionEnded) {
    testbed_->monitor().MessageDropped(testbed_->judge().At(*node_), client_id, message,
                                       cause == mqtt::DropCause::kQueueFull);
  }
  observer_->OnDropped();
}

}  // namespace

BrokerAdapter OwnBroker() {
  return {.kind = "dejanet's broker",
          .capabilities = {.stops = true, .takes_settings = true, .takes_updates = true},
          .promise = {.conduct = Conduct::kDejanet},
          .make = [](const BrokerAdapter::Arguments& arguments) -> BrokerSubject& {
            return arguments.testbed.sim().Make<BrokerNode>(arguments);
          }};
}

}  // namespace dejanet
