// What a fleet keeps about one client, whatever code it runs: its workload, its subscriptions and
// what it has been through. All of that outlives the node's crashes.

#ifndef DEJANET_SCENARIOS_MEMBERS_CLIENT_MEMBER_H_
#define DEJANET_SCENARIOS_MEMBERS_CLIENT_MEMBER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/client/backoff.h"
#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

class ClientMember final : private ClientObserver {
 public:
  // The settings have their host and port filled in.
  ClientMember(Testbed& testbed, std::string name, ClientSettings settings,
               const ClientAdapter& adapter);

  // Each is a step, as is each message of a series.
  void Subscribe(std::string filter, Qos qos);
  void Unsubscribe(std::string filter);
  void Publish(AppMessage message);
  void Publish(Publishing series);
  void Stop();
  void Start();

  ClientSubject& subject() const { return *subject_; }
  Node& node() const { return *node_; }
  std::string_view client_id() const { return ClientIdOf(*settings_, node_->name()); }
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
  class Series;
  struct Subscription {
    std::string filter;
    Qos qos;
  };

  bool CheckTakesCommands() const;
  void CheckRequest(Error error, std::string_view filter) const;
  void PublishStamped(const Publishing& series, uint64_t index);
  void Send(const MessageView& message, bool retain);
  void Deliver(const MessageView& message, bool retain);
  void Drop(const MessageView& message, std::string_view cause);
  void Changed() const;
  void PaceEndlessRetries();

  void OnBoot(Node& node, ClientCommands& commands) override;
  void OnCrash() override;
  void OnAttempt() override;
  void OnConnected(bool session_present) override;
  void OnDisconnected(const mqtt::Ending& ending) override;
  void OnGaveUp(const mqtt::Ending& ending) override;
  void OnSubscribed(std::string_view filter, mqtt::Reason reason) override;
  void OnReport(const MessageReport& report) override;

  Testbed* testbed_;
  Node* node_ = nullptr;
  ClientCommands* commands_ = nullptr;  // While the node is up, if it takes any.
  uint64_t stamps_ = 0;
  uint32_t fruitless_connections_ = 0;  // In a row, since the faults healed.
  bool connected_ = false;
  Capabilities capabilities_;
  ClientStats stats_;
  const ClientSettings* settings_ = nullptr;
  ClientSubject* subject_ = nullptr;
  mqtt::Backoff longest_wait_;    // Follows the client's own backoff, without the jitter.
  std::string_view last_ending_;  // Why its latest connection or attempt ended. A literal.
  std::vector<Subscription> subscriptions_;
  std::vector<AppMessage> received_;
  std::function<void(const AppMessage&)> on_message_;
  std::function<void()> on_change_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MEMBERS_CLIENT_MEMBER_H_
