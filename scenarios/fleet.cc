#include "dejanet/scenarios/fleet.h"

#include <algorithm>
#include <utility>

#include "dejanet/scenarios/members/broker_member.h"
#include "dejanet/scenarios/members/client_member.h"
#include "dejanet/scenarios/subjects/testbed.h"
#include "dejanet/scenarios/subjects/waits.h"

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
bool FleetBroker::started() const { return subject().started(); }
BrokerSubject& FleetBroker::subject() const { return broker_->subject(); }
const BrokerSettings& FleetBroker::settings() const { return broker_->settings(); }
const BrokerStats& FleetBroker::stats() const { return broker_->stats(); }
void FleetBroker::Update(const BrokerSettings& settings) const { broker_->Update(settings); }
void FleetBroker::Stop() const { broker_->Stop(); }
void FleetBroker::Start() const { broker_->Start(); }
void FleetBroker::Restart() const { broker_->Restart(); }

void FleetBroker::SetCertificate(const CertificateSpec& certificate) const {
  broker_->SetCertificate(certificate);
}

void FleetBroker::OnStateChange(std::function<void()> callback) const {
  broker_->set_on_change(std::move(callback));
}

Node& FleetClient::node() const { return client_->node(); }
void FleetClient::Unsubscribe(std::string filter) const { client_->Unsubscribe(std::move(filter)); }
void FleetClient::Publish(Publishing series) const { client_->Publish(std::move(series)); }
void FleetClient::Stop() const { client_->Stop(); }
void FleetClient::Start() const { client_->Start(); }
bool FleetClient::started() const { return subject().started(); }
ClientSubject& FleetClient::subject() const { return client_->subject(); }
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
    const ClientMember* client;
    const BrokerMember* broker;  // Null if its host is not one of the fleet's brokers.
  };

  explicit State(Sim& sim) : testbed(sim) {}

  const BrokerMember* FindBroker(const std::string& host) const {
    const auto found = std::ranges::find_if(brokers, [&](const BrokerMember* broker) {
      return host.empty() || broker->node().name() == host;
    });
    return found == brokers.end() ? nullptr : *found;
  }

  static uint64_t BacklogOf(const Member& member) {
    return member.broker == nullptr || member.broker->available() ? member.client->Backlog() : 0;
  }

  uint64_t Backlog() const {
    uint64_t total = 0;
    for (const BrokerMember* broker : brokers) total += broker->subject().Backlog();
    for (const Member& member : members) total += BacklogOf(member);
    if (total == 0) return 0;
    for (const BrokerMember* broker : brokers) total += broker->subject().UnreadBacklog();
    return total;
  }

  // A backlog falls by whole messages, and a slow link or limiter may need hours for one.
  void AllowForSlowMessages() {
    constexpr uint64_t kMostUnsent = 256 << 10;  // In the broker, ahead of its next message.
    const uint64_t largest = testbed.largest_message();
    for (const BrokerMember* broker : brokers) {
      testbed.AllowPause(LongestRefill(broker->settings(), largest));
    }
    for (const auto& [client, broker] : members) {
      const LinkOptions& link = testbed.sim().network().LinkBetween(
          client->node().host(), broker == nullptr ? nullptr : &broker->node().host());
      const uint64_t in_line = largest + kMostUnsent + link.buffer;
      testbed.AllowPause(LongestTransfer(link, std::min(in_line, testbed.published_bytes())));
    }
  }

  // Names the client that has tried hardest, since the others may only be waiting for it.
  std::string ExplainBacklog() const {
    const auto stuck = std::ranges::max_element(members, {}, [](const Member& member) {
      return std::pair(BacklogOf(member) > 0, member.client->stats().attempts);
    });
    if (stuck == members.end() || BacklogOf(*stuck) == 0) {
      const BrokerMember* broker = std::ranges::max(
          brokers, {}, [](const BrokerMember* each) { return each->subject().Backlog(); });
      return std::string(broker->node().name()) + " has messages that it cannot pass on";
    }
    const auto& [client, broker] = *stuck;
    std::string text = client->DescribeBacklog();
    const std::string_view warning =
        broker == nullptr ? "" : broker->subject().LastWarning(client->client_id());
    if (!warning.empty()) text.append("; ").append(broker->node().name()).append(" says: ");
    return text.append(warning);
  }

  Testbed testbed;
  std::vector<const BrokerMember*> brokers;
  std::vector<Member> members;
};

Fleet::Fleet(Sim& sim) : state_(&sim.Make<State>(sim)) {
  sim.AddBacklog([state = state_] { return state->Backlog(); },
                 [state = state_] { return state->ExplainBacklog(); });
  sim.OnSettling([state = state_] { state->AllowForSlowMessages(); });
}

FleetBroker Fleet::AddBroker(std::string name, const BrokerSettings& settings,
                             const BrokerAdapter& adapter) const {
  auto& broker =
      state_->testbed.sim().Make<BrokerMember>(state_->testbed, std::move(name), settings, adapter);
  state_->brokers.push_back(&broker);
  return FleetBroker(broker);
}

FleetClient Fleet::AddClient(std::string name, ClientSettings settings,
                             const ClientAdapter& adapter) const {
  const BrokerMember* broker = state_->FindBroker(settings.host);
  if (settings.host.empty()) settings.host = broker == nullptr ? "broker" : broker->node().name();
  if (broker != nullptr) ChooseListener(settings, mqtt::ListenersOf(broker->settings()));
  if (settings.port == 0) settings.port = kMqttPort;
  auto& client = state_->testbed.sim().Make<ClientMember>(state_->testbed, std::move(name),
                                                          std::move(settings), adapter);
  state_->members.push_back({&client, broker});
  return FleetClient(client);
}

MqttJudge& Fleet::judge() const { return state_->testbed.judge(); }

bool Fleet::left_out_steps() const { return state_->testbed.left_out_steps(); }

}  // namespace dejanet
