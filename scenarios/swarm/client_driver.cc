#include "dejanet/scenarios/swarm/client_driver.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/scenarios/swarm/packets.h"

namespace dejanet::swarm {

ClientSettings SettingsOf(const ClientSetup& client, std::string host, MqttTransport transport) {
  const ConnectOptions& from = client.options;
  ClientSettings settings{.host = std::move(host),
                          .port = from.port,
                          .transport = transport,
                          .client_id = from.client_id,
                          .version = from.version,
                          .clean_start = from.clean_start,
                          .keepalive = std::chrono::seconds(from.keepalive),
                          .max_inflight_messages = WindowOf(from),
                          .max_inflight_bytes = from.max_inflight_bytes,
                          .max_queued_messages = from.max_queued_messages,
                          .max_queued_bytes = from.max_queued_bytes,
                          .backoff = from.backoff,
                          .connect_timeout = from.timeout,
                          .ping_timeout = from.timeout,
                          .persistence = client.durable,
                          .empty_client_id = from.client_id.empty(),
                          .queue_qos0_messages = from.queue_qos0_messages,
                          .acknowledge_by_hand = from.acknowledge_by_hand};
  if (client.foreign) settings.max_inflight_messages = from.limits.receive_maximum.value_or(0);
  settings.username = from.login.username;
  settings.password = from.login.password;
  if (from.credentials) settings.username = settings.password = kUser;
  if (const std::optional<Message>& will = from.will) {
    settings.will = AppMessage{will->topic, PayloadOf(*will), will->qos, will->retain};
  }
  if (from.version == Version::k5) {
    settings.session_expiry = std::chrono::seconds(from.session_expiry);
    settings.will_delay = std::chrono::seconds(from.will_delay);
    settings.max_packet_size = from.limits.max_packet_size;
    settings.topic_aliases = from.limits.topic_alias_maximum;
    if (from.authenticates) settings.auth_method = "echo";
  }
  return settings;
}

void ClientDriver::OnBoot(Node& /*node*/, ClientCommands& commands) {
  client_ = &commands;
  unacknowledged_.clear();
  failures_ = 0;
  cooperating_ = false;
}

void ClientDriver::Take(const Action& action) {
  if (const auto* publish = std::get_if<Publish>(&action)) {
    for (uint32_t i = 0; i < publish->count; ++i) Send(MessageOf(*publish, i));
  } else if (const auto* subscribe = std::get_if<Subscribe>(&action)) {
    PropertyList list;
    list.AddUnlessZero(mqtt::PropertyId::kSubscriptionIdentifier, subscribe->identifier);
    for (size_t i = 0; i < subscribe->filters.size(); ++i) {
      Check(client_->Subscribe(subscribe->filters[i], subscribe->OptionsOf(i), list.properties()));
    }
  } else if (const auto* unsubscribe = std::get_if<Unsubscribe>(&action)) {
    for (const std::string& filter : unsubscribe->filters) Check(client_->Unsubscribe(filter));
  } else if (const auto* acknowledge = std::get_if<Acknowledge>(&action)) {
    Release(acknowledge->which);
  } else if (const auto* disconnect = std::get_if<Disconnect>(&action)) {
    client_->Disconnect(disconnect->reason);
  } else if (std::holds_alternative<Connect>(action)) {
    client_->Disconnect(Reason::kSuccess);
    Check(client_->Connect());
  }
}

void ClientDriver::Cooperate() {
  client_->CheckInvariants();
  cooperating_ = true;
  Release(Acknowledge::Which::kAll);
  Check(client_->Connect());
}

uint64_t ClientDriver::Backlog() const {
  return (client_->connected() ? 0 : kUnconnected) + client_->Backlog();
}

void ClientDriver::Release(Acknowledge::Which which) {
  if (which == Acknowledge::Which::kNewest && !unacknowledged_.empty()) {
    std::rotate(unacknowledged_.begin(), unacknowledged_.end() - 1, unacknowledged_.end());
  }
  while (!unacknowledged_.empty()) {
    const uint16_t id = unacknowledged_.front();
    unacknowledged_.pop_front();
    Check(client_->Acknowledge(id));
    if (which != Acknowledge::Which::kAll) return;
  }
}

void ClientDriver::Send(const Message& message) {
  PropertyList list;
  list.AddContent(message);
  const Error error =
      client_->Publish(message.topic, PayloadOf(message),
                       {.qos = message.qos,
                        .retain = message.retain,
                        .expiry = message.expiry ? std::chrono::seconds(*message.expiry) : kForever,
                        .properties = list.properties()});
  if (error == Error::kQueueFull) witness_->Reached(Corner::kClientQueueFull);
  Check(error);
}

void ClientDriver::Check(Error error) const {
  if (error != Error::kNone) witness_->Note(std::string("refused: ").append(Describe(error)));
}

void ClientDriver::OnDisconnected(const mqtt::Ending& ending) {
  witness_->Note(std::string("disconnected: ").append(ending.detail));
  if (ending.cause == mqtt::Ending::kPingTimeout) witness_->Reached(Corner::kClientPingTimeout);
  if (ending.cause == mqtt::Ending::kConnectTimeout) {
    witness_->Reached(Corner::kClientConnectTimeout);
  }
  if (++failures_ > 3) witness_->Reached(Corner::kClientBackedOff);
}

void ClientDriver::OnGaveUp(const mqtt::Ending& ending) {
  witness_->Note(std::string("gave up: ").append(ending.detail));
  witness_->Reached(Corner::kClientGaveUp);
  // The refusal may have been on its way when the steps ended. One that stands leaves work undone.
  constexpr uint32_t kMostLateRefusals = 20;
  if (cooperating_ && ++late_refusals_ <= kMostLateRefusals) Check(client_->Connect());
}

void ClientDriver::OnReport(const MessageReport& report) {
  using enum mqtt::PublishFailure;
  if (report.kind != MessageReport::kFailed) return;
  witness_->Note("gave up " + Mention(report.message));
  if (report.failure == kExpired) witness_->Reached(Corner::kClientMessageExpired);
  if (report.failure == kSessionLost) witness_->Reached(Corner::kClientLostSession);
}

void ClientDriver::OnUnacknowledged(uint16_t packet_id) {
  unacknowledged_.push_back(packet_id);
  if (cooperating_) Release(Acknowledge::Which::kAll);
}

}  // namespace dejanet::swarm
