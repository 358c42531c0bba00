#include "dejanet/scenarios/fleet.h"

#include <algorithm>
#include <utility>

#include "dejanet/scenarios/nodes/broker_node.h"
#include "dejanet/scenarios/nodes/client_node.h"
#include "dejanet/scenarios/nodes/context.h"
#include "dejanet/scenarios/nodes/firmware_node.h"
#include "dejanet/scenarios/nodes/waits.h"

namespace dejanet {

void ChooseListener(ClientSettings& client, const std::vector<mqtt::ListenerSettings>& listeners) {
  for (const mqtt::ListenerSettings& listener : listeners) {
    const MqttTransport transport = TransportOf(listener);
    if (client.port == 0 && client.transport.value_or(transport) == transport) {
      client.port = listener.port;
    }
    if (client.port == listener.port && !client.transport) client.transport = transport;
  }
}

Node& FleetBroker::node() const { return broker_->node(); }
bool FleetBroker::started() const { return broker_->started(); }
const BrokerSettings& FleetBroker::settings() const { return broker_->settings(); }
const BrokerStats& FleetBroker::stats() const { return broker_->stats(); }

void FleetBroker::Update(const BrokerSettings& settings) const {
  if (!broker_->BeginStep("update")) return;
  broker_->NoteUpdate(settings);
  broker_->Update(settings);
}

void FleetBroker::Stop() const {
  if (broker_->BeginStep("stop")) broker_->Stop();
}

void FleetBroker::Start() const {
  if (broker_->BeginStep("start")) broker_->Start();
}

void FleetBroker::Restart() const {
  if (broker_->BeginStep("restart")) broker_->Restart();
}

void FleetBroker::SetCertificate(CertificateSpec certificate) const {
  broker_->set_certificate(std::move(certificate));
}

void FleetBroker::OnStateChange(std::function<void()> callback) const {
  broker_->set_on_change(std::move(callback));
}

Node& FleetClient::node() const { return client_->node(); }
void FleetClient::Unsubscribe(std::string filter) const { client_->Unsubscribe(std::move(filter)); }
void FleetClient::Publish(Publishing series) const { client_->Publish(std::move(series)); }
void FleetClient::Stop() const { client_->Stop(); }
void FleetClient::Start() const { client_->Start(); }
bool FleetClient::started() const { return client_->started(); }
bool FleetClient::connected() const { return client_->connected(); }
const std::vector<AppMessage>& FleetClient::received() const { return client_->received(); }
const ClientStats& FleetClient::stats() const { return client_->stats(); }

void FleetClient::Subscribe(std::string filter, Qos qos) const {
  client_->Subscribe(std::move(filter), qos);
}

void FleetClient::Publish(std::string topic, std::string payload, Qos qos, bool retain) const {
  client_->Publish(AppMessage{std::move(topic), std::move(payload), qos, retain});
}

void FleetClient::PublishEvery(Duration interval, std::string topic, Qos qos, uint64_t count,
                               uint32_t size) const {
  Publish({.topic = std::move(topic),
           .qos = {qos},
           .count = count,
           .delay = interval,
           .every = interval,
           .size = size});
}

void FleetClient::OnMessage(std::function<void(const AppMessage&)> callback) const {
  client_->set_on_message(std::move(callback));
}

void FleetClient::OnStateChange(std::function<void()> callback) const {
  client_->set_on_change(std::move(callback));
}

struct Fleet::State {
  struct Member {
    const ClientNode* client;
    const BrokerNode* broker;  // Null if its host is not one of the fleet's brokers.
  };

  explicit State(Sim& sim) : context(sim) {}

  const BrokerNode* FindBroker(const std::string& host) const {
    const auto found = std::ranges::find_if(brokers, [&](const BrokerNode* broker) {
      return host.empty() || broker->node().name() == host;
    });
    return found == brokers.end() ? nullptr : *found;
  }

  static uint64_t BacklogOf(const Member& member) {
    return member.broker == nullptr || member.broker->available() ? member.client->Backlog() : 0;
  }

  uint64_t Backlog() const {
    uint64_t total = 0;
    for (const BrokerNode* broker : brokers) total += broker->Backlog();
    for (const Member& member : members) total += BacklogOf(member);
    if (total == 0) return 0;
    for (const BrokerNode* broker : brokers) total += broker->UnreadBacklog();
    return total;
  }

  // A backlog falls by whole messages, and a slow link or limiter may need hours for one.
  void AllowForSlowMessages() {
    constexpr uint64_t kMostUnsent = 256 << 10;  // In the broker, ahead of its next message.
    const uint64_t largest = context.largest_message();
    for (const BrokerNode* broker : brokers) {
      context.AllowPause(LongestRefill(broker->settings(), largest));
    }
    for (const auto& [client, broker] : members) {
      const LinkOptions& link = context.sim().network().LinkBetween(
          client->node().host(), broker == nullptr ? nullptr : &broker->node().host());
      const uint64_t in_line = largest + kMostUnsent + link.buffer;
      context.AllowPause(LongestTransfer(link, std::min(in_line, context.published_bytes())));
    }
  }

  // Names the client that has tried hardest, since the others may only be waiting for it.
  std::string ExplainBacklog() const {
    const auto stuck = std::ranges::max_element(members, {}, [](const Member& member) {
      return std::pair(BacklogOf(member) > 0, member.client->stats().attempts);
    });
    if (stuck == members.end() || BacklogOf(*stuck) == 0) {
      const BrokerNode* broker = std::ranges::max(brokers, {}, &BrokerNode::Backlog);
      return std::string(broker->node().name()) + " has messages that it cannot pass on";
    }
    const auto& [client, broker] = *stuck;
    std::string text = client->DescribeBacklog();
    const std::string_view warning =
        broker == nullptr ? "" : broker->LastWarning(client->client_id());
    if (!warning.empty()) text.append("; ").append(broker->node().name()).append(" says: ");
    return text.append(warning);
  }

  FleetContext context;
  std::vector<const BrokerNode*> brokers;
  std::vector<Member> members;
};

Fleet::Fleet(Sim& sim) : state_(&sim.Make<State>(sim)) {
  sim.AddBacklog([state = state_] { return state->Backlog(); },
                 [state = state_] { return state->ExplainBacklog(); });
  sim.OnSettling([state = state_] { state->AllowForSlowMessages(); });
}

FleetBroker Fleet::AddBroker(std::string name, const BrokerSettings& settings) const {
  auto& broker = state_->context.sim().Make<BrokerNode>(state_->context, std::move(name), settings);
  state_->brokers.push_back(&broker);
  return FleetBroker(broker);
}

FleetClient Fleet::AddClient(std::string name, ClientSettings settings) const {
  const BrokerNode* broker = state_->FindBroker(settings.host);
  if (settings.host.empty()) settings.host = broker == nullptr ? "broker" : broker->node().name();
  if (broker != nullptr) ChooseListener(settings, mqtt::ListenersOf(broker->settings()));
  if (settings.port == 0) settings.port = kMqttPort;
  auto& client =
      state_->context.sim().Make<ClientNode>(state_->context, std::move(name), std::move(settings));
  state_->members.push_back({&client, broker});
  return FleetClient(client);
}

FleetFirmware Fleet::AddFirmware(std::string name, std::shared_ptr<const hw::Image> image) const {
  return AddFirmware(std::move(name), std::move(image), {});
}

FleetFirmware Fleet::AddFirmware(std::string name, std::shared_ptr<const hw::Image> image,
                                 FirmwareSettings settings) const {
  if (const BrokerNode* broker = state_->FindBroker(settings.host)) {
    settings.host = broker->node().name();
    if (settings.port == 0) settings.port = mqtt::ListenersOf(broker->settings()).front().port;
  }
  if (settings.port == 0) settings.port = kMqttPort;
  return FleetFirmware(state_->context.sim().Make<FirmwareNode>(state_->context, std::move(name),
                                                                std::move(image), settings));
}

MqttJudge& Fleet::judge() const { return state_->context.judge(); }

bool Fleet::left_out_steps() const { return state_->context.left_out_steps(); }

}  // namespace dejanet
