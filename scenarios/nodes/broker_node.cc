#include "dejanet/scenarios/nodes/broker_node.h"

#include <algorithm>
#include <array>
#include <map>

#include "dejanet/core/mqtt/describe.h"
#include "dejanet/scenarios/nodes/promises.h"
#include "dejanet/scenarios/nodes/waits.h"
#include "dejanet/scenarios/nodes/wrapping.h"

namespace dejanet {
namespace {

constexpr Duration kDrainCheckGap = 10ms;

// In the order of DropCause.
constexpr std::array kDropCauses = {"its queue is full",     "it expired",
                                    "it is too large",       "its session ended",
                                    "it may not receive it", "it has used its share of memory"};

// The options that differ, with the limiters' full names.
std::string DescribeChange(const BrokerSettings& before, const BrokerSettings& after) {
  const auto by_name = [](BrokerSettings settings) {
    settings.listeners = mqtt::ListenersOf(settings);
    std::map<std::string, std::string> options;
    std::string scope;
    for (const auto& [name, value] : mqtt::ToOptions(settings)) {
      if (name == "listener") scope = "listener." + value + ".";
      options[name == "listener" ? "listener " + value : scope + name] =
          name == "listener" ? "on" : value;
    }
    return options;
  };
  std::map<std::string, std::string> old_options = by_name(before);
  std::string text;
  for (const auto& [name, value] : by_name(after)) {
    if (old_options[name] != value) text.append(", ").append(name).append(" ").append(value);
    old_options.erase(name);
  }
  for (const auto& [name, value] : old_options) text.append(", ").append(name).append(" off");
  return text.empty() ? "nothing changed" : text.substr(2);
}

// The start of a line of the log that names a client, or nothing for any other line.
std::string SubjectOf(std::string_view line) {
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

}  // namespace

BrokerNode::BrokerNode(FleetContext& context, std::string name, BrokerSettings settings)
    : context_(&context), settings_(std::move(settings)) {
  context.sim().AddNode(std::move(name), [this](Node& node) { Boot(node); });
  set_certificate({});
  context.sim().OnSettling([this] { warnings_.clear(); });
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
  wanted_ ? ServeIfWanted() : context_->monitor().Stopped(context_->judge().At(node));
}

void BrokerNode::NoteUpdate(const BrokerSettings& settings) const {
  node_->Note("settings updated: " + DescribeChange(settings_, settings));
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

void BrokerNode::Restart() {
  wanted_ = true;
  node_->Run([this] {
    StopServing();
    ServeIfWanted();
  });
}

void BrokerNode::StopServing() {
  if (!std::exchange(process_->serving, false)) return;
  context_->monitor().Stopped(context_->judge().At(*node_));
  process_->broker->Stop();
}

void BrokerNode::ServeIfWanted() {
  if (!wanted_ || process_->serving) return;
  if (process_->broker && !process_->broker->stopped()) {
    DEJANET_CHECK(node_->loop().AddTimer(kDrainCheckGap, {}, [this] { ServeIfWanted(); }).ok());
    return;
  }
  context_->monitor().Started(context_->judge().At(*node_));
  process_->broker.emplace(node_->loop(), settings_, static_cast<mqtt::BrokerListener*>(this));
  process_->refusals_counted = 0;
  process_->serving = true;
  ApplySettings();
}

void BrokerNode::ApplySettings() {
  if (!process_->serving) return;
  if (const absl::Status status = mqtt::Validate(settings_); !status.ok()) {
    return context_->Misuse(*node_, std::string(status.message()));
  }
  DeclarePromises();
  DeclareLimits();
  const absl::Status status = process_->broker->Update(ForSimulation(settings_));
  if (!status.ok()) context_->Misuse(*node_, std::string(status.message()));
}

void BrokerNode::DeclarePromises() {
  std::vector<uint16_t> ports;
  for (const auto& listener : mqtt::ListenersOf(settings_)) ports.push_back(listener.port);
  context_->judge().AddBroker(*node_, PromiseOf(settings_), ports);
}

void BrokerNode::DeclareLimits() {
  MqttJudge& judge = context_->judge();
  for (const auto& listener : mqtt::ListenersOf(settings_)) listeners_[listener.port] = listener;
  for (const auto& [port, listener] : listeners_) {
    if (std::ranges::count(zones_, listener.zone) == 0) zones_.push_back(listener.zone);
    LimitsPromise limits = LimitsOf(settings_, listener);
    limits.zone = static_cast<uint32_t>(std::ranges::find(zones_, listener.zone) - zones_.begin());
    judge.monitor().LimitsUpdated(judge.At(*node_), judge.ListenerOf(*node_, port), limits);
  }
  context_->AllowPause(LongestRefill(settings_, 0));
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
  auto found = warnings_.find(SubjectOf("client " + mqtt::Quote(client_id)));
  if (found == warnings_.end()) found = warnings_.find("");
  return found == warnings_.end() ? std::string_view() : found->second;
}

void BrokerNode::Changed() const {
  if (on_change_) on_change_();
}

void BrokerNode::StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) {
  WrapAccepted(connection, *node_, listener, certificate_);
}

void BrokerNode::OnEvent(const Connection& /*connection*/, const Event& event) {
  if (!Is<event::Accept>(event)) return;
  const uint64_t refusals = process_->broker->stats().connections_refused;
  if (std::exchange(process_->refusals_counted, refusals) == refusals) return;
  ++stats_.refusals;
  Changed();
}

void BrokerNode::OnLog(mqtt::LogLevel level, std::string_view line) {
  node_->Note(line);
  if (level == mqtt::LogLevel::kWarning) warnings_[SubjectOf(line)] = line;
}

void BrokerNode::OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                           mqtt::DropCause cause) {
  const MessageView message = ViewOf(outgoing);
  node_->Note("dropped " + Mention(message) + " for " + std::string(client_id) + ": " +
              kDropCauses[static_cast<size_t>(cause)]);
  if (cause != mqtt::DropCause::kSessionEnded) {
    context_->monitor().MessageDropped(context_->judge().At(*node_), client_id, message,
                                       cause == mqtt::DropCause::kQueueFull);
  }
  ++stats_.dropped;
  Changed();
}

}  // namespace dejanet
