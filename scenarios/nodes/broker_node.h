// A node that runs dejanet's broker. This object outlives the node's crashes; the broker does not.

#ifndef DEJANET_SCENARIOS_NODES_BROKER_NODE_H_
#define DEJANET_SCENARIOS_NODES_BROKER_NODE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/broker/broker.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/nodes/context.h"

namespace dejanet {

class BrokerNode final : private mqtt::BrokerListener {
 public:
  BrokerNode(FleetContext& context, std::string name, BrokerSettings settings);

  // The actions below are not steps: their caller begins one.
  [[nodiscard]] bool BeginStep(Name kind) const { return context_->BeginStep(*node_, kind); }
  void NoteUpdate(const BrokerSettings& settings) const;
  void Update(const BrokerSettings& settings);
  void Stop();
  void Start();
  void Restart();

  Node& node() const { return *node_; }
  const BrokerSettings& settings() const { return settings_; }
  const BrokerStats& stats() const { return stats_; }
  void set_on_change(std::function<void()> callback) { on_change_ = std::move(callback); }
  void set_certificate(CertificateSpec certificate) {
    if (certificate.name.empty()) certificate.name = node_->name();
    certificate_ = std::move(certificate);
  }
  bool started() const { return wanted_; }
  // Whether clients can hope to reach it.
  bool available() const { return wanted_ && node_->up(); }
  uint64_t Backlog() const;
  // Falls as it reads what its limiters held back, but never to zero. Add it whenever any backlog
  // is left, and not just during a pause, or the first pause would look like a setback.
  uint64_t UnreadBacklog() const;
  // Since the faults healed: its latest warning about this client, or else about none by name.
  std::string_view LastWarning(std::string_view client_id) const;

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
  void Changed() const;

  void StackLayers(Connection& connection, const mqtt::ListenerSettings& listener) override;
  void OnEvent(const Connection& connection, const Event& event) override;
  void OnLog(mqtt::LogLevel level, std::string_view line) override;
  void OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                 mqtt::DropCause cause) override;

  FleetContext* context_;
  BrokerSettings settings_;
  CertificateSpec certificate_;
  BrokerStats stats_;
  std::function<void()> on_change_;
  std::vector<std::string> zones_;  // The monitor knows each by its place here.
  // By port. One that an update closed stays, since its clients do and its zone may yet change.
  std::map<uint16_t, mqtt::ListenerSettings> listeners_;
  std::map<std::string, std::string> warnings_;  // The latest on each subject.
  Node* node_ = nullptr;
  Process* process_ = nullptr;  // Valid while the node is up.
  bool wanted_ = true;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_BROKER_NODE_H_
