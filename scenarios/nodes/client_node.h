// A node that runs dejanet's client. This object outlives the node's crashes; the client does not.

#ifndef DEJANET_SCENARIOS_NODES_CLIENT_NODE_H_
#define DEJANET_SCENARIOS_NODES_CLIENT_NODE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/client/client.h"
#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/nodes/context.h"
#include "dejanet/scenarios/nodes/durable_application.h"

namespace dejanet {

class ClientNode final : private mqtt::ClientListener {
 public:
  // The settings have their host and port filled in.
  ClientNode(FleetContext& context, std::string name, ClientSettings settings);

  void Subscribe(std::string filter, Qos qos);
  void Unsubscribe(std::string filter);
  void Publish(AppMessage message);
  void Publish(Publishing series);
  void Stop();
  void Start();

  Node& node() const { return *node_; }
  std::string_view client_id() const {
    return settings_.client_id.empty() ? node_->name() : settings_.client_id;
  }
  bool started() const { return wanted_; }
  bool connected() const { return connected_; }
  const std::vector<AppMessage>& received() const { return received_; }
  const ClientStats& stats() const { return stats_; }
  void set_on_message(std::function<void(const AppMessage&)> callback) {
    on_message_ = std::move(callback);
  }
  void set_on_change(std::function<void()> callback) { on_change_ = std::move(callback); }
  // What it has left to do, if its broker is there.
  uint64_t Backlog() const;
  // The same in words, for a client that has a backlog and does not get through it.
  std::string DescribeBacklog() const;

 private:
  class Process;
  class Series;
  enum class Phase : uint8_t { kStopped, kRunning, kStopping };
  struct Subscription {
    std::string filter;
    Qos qos;
  };

  Moment At() const { return context_->judge().At(*node_); }
  mqtt::ClientOptions Options() const;
  void Boot(Node& node);
  void OnCrash();
  void StartIfWanted();
  void CheckRequest(Error error, std::string_view filter) const;
  void PublishStamped(const Publishing& series, uint64_t index);
  void Send(const MessageView& message, bool retain);
  void ReportAccepted();
  using Happening = DurableApplication::Happening;
  void Report(const Happening& happening);
  void Apply(const Happening& happening);
  void Deliver(const MessageView& message, bool retain);
  void Drop(const MessageView& message, std::string_view cause);
  void Changed() const;
  void PaceEndlessRetries();

  void StackLayers(Connection& connection) override;
  void OnConnectionEvent(Connection& connection, const Event& event) override;
  void OnConnected(const mqtt::Connack& connack) override;
  void OnDisconnected(const mqtt::Ending& ending) override;
  void OnStopped(const mqtt::Ending& ending) override;
  void OnMessage(const mqtt::Publish& message) override;
  void OnPublished(const mqtt::Outgoing& message) override;
  void OnPublishFailed(const mqtt::Outgoing& message, mqtt::PublishFailure failure,
                       mqtt::Reason reason) override;
  void OnSubscribed(std::string_view filter, mqtt::Reason reason) override;

  FleetContext* context_;
  Node* node_ = nullptr;
  mqtt::Client* client_ = nullptr;        // While the node is up.
  const MessageView* offered_ = nullptr;  // During a call to publish, until it is reported.
  uint64_t stamps_ = 0;
  uint32_t fruitless_connections_ = 0;  // In a row, since the faults healed.
  Phase phase_ = Phase::kStopped;
  bool wanted_ = false;
  bool connected_ = false;
  std::unique_ptr<DurableApplication> durable_;  // With persistence.
  ClientStats stats_;
  const ClientSettings& settings_;
  mqtt::Backoff longest_wait_;    // Follows the client's own backoff, without the jitter.
  std::string_view last_ending_;  // Why its latest connection or attempt ended. A literal.
  std::vector<Subscription> subscriptions_;
  std::vector<AppMessage> received_;
  std::function<void(const AppMessage&)> on_message_;
  std::function<void()> on_change_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_CLIENT_NODE_H_
