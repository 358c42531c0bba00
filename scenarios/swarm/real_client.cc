// An application that takes a script's steps through dejanet's client.

#include <algorithm>
#include <deque>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/client/client.h"
#include "dejanet/scenarios/swarm/packets.h"
#include "dejanet/scenarios/swarm/peer.h"

namespace dejanet::swarm {
namespace {

MessageView ViewOf(const mqtt::Outgoing& outgoing) {
  return {outgoing.message.topic(), outgoing.message.payload(), static_cast<uint8_t>(outgoing.qos)};
}

// The model checker relies on this, in the few states that its models reach.
bool CopyEncodesAlike(const mqtt::ClientMachine& machine) {
  Buffer original(Heap());
  Buffer copy(Heap());
  StateEncoder(original, Time()).Add(machine);
  StateEncoder(copy, Time()).Add(mqtt::ClientMachine(machine));
  return original.view() == copy.view();
}

class RealClient final : public Peer, private mqtt::ClientListener {
 public:
  RealClient(Loop& loop, const std::string& host, const ClientSetup& setup, Witness& witness)
      : witness_(&witness), by_hand_(setup.options.acknowledge_by_hand) {
    Build(loop, host, setup.options);
    if (setup.durable) {
      journal_.emplace(*client_, witness.application());
      Check(witness.OpenJournal(*journal_, setup.name));
    }
    Start();
  }

  void Take(const Action& action) override {
    if (const auto* publish = std::get_if<Publish>(&action)) {
      for (uint32_t i = 0; i < publish->count; ++i) Send(MessageOf(*publish, i));
    } else if (const auto* subscribe = std::get_if<Subscribe>(&action)) {
      PropertyList list;
      list.AddUnlessZero(mqtt::PropertyId::kSubscriptionIdentifier, subscribe->identifier);
      for (const std::string& filter : subscribe->filters) {
        Check(client_->Subscribe(filter, subscribe->options, list.properties()));
      }
    } else if (const auto* unsubscribe = std::get_if<Unsubscribe>(&action)) {
      Check(client_->Unsubscribe(unsubscribe->filter));
    } else if (const auto* acknowledge = std::get_if<Acknowledge>(&action)) {
      Release(acknowledge->which);
    } else if (const auto* disconnect = std::get_if<Disconnect>(&action)) {
      Stop(disconnect->reason);
    } else if (std::holds_alternative<Connect>(action)) {
      Stop();
      Start();
    }
  }

  void Cooperate() override {
    DEJANET_CHECK(CopyEncodesAlike(client_->machine()));
    cooperating_ = true;
    Release(Acknowledge::Which::kAll);
    Start();
  }

  uint64_t Backlog() const override {
    const bool busy = journal_ && !journal_->settled();
    return (client_->connected() ? 0 : kUnconnected) + (busy ? 1 : 0) + client_->unfinished();
  }

 private:
  enum class Phase : uint8_t { kStopped, kRunning, kStopping };

  void Build(Loop& loop, const std::string& host, const ConnectOptions& from) {
    const uint16_t window = WindowOf(from);
    mqtt::ClientOptions options{.host = host,
                                .port = from.port,
                                .client_id = from.client_id,
                                .version = from.version,
                                .clean_start = from.clean_start,
                                .keepalive = std::chrono::seconds(from.keepalive),
                                .window = {.max_inflight_messages = window,
                                           .max_inflight_bytes = from.max_inflight_bytes,
                                           .max_queued_messages = from.max_queued_messages,
                                           .max_queued_bytes = from.max_queued_bytes,
                                           .queue_qos0_messages = from.queue_qos0_messages},
                                .receive_maximum = window,
                                .backoff = from.backoff,
                                .connect_timeout = from.timeout,
                                .ping_timeout = from.timeout};
    options.acknowledge_by_hand = from.acknowledge_by_hand;
    if (from.credentials) options.username = options.password = "guest";
    PropertyList will_list;
    if (from.version == Version::k5) {
      options.session_expiry = std::chrono::seconds(from.session_expiry);
      options.inbound_topic_aliases = options.outbound_topic_aliases =
          from.limits.topic_alias_maximum;
      if (from.limits.max_packet_size != 0) options.max_packet_size = from.limits.max_packet_size;
      will_list.AddUnlessZero(mqtt::PropertyId::kWillDelayInterval, from.will_delay);
    }
    const std::string payload = from.will ? PayloadOf(*from.will) : "";
    if (const std::optional<Message>& will = from.will) {
      options.will = {will->topic, payload, will->qos, will->retain, will_list.properties()};
    }
    client_.emplace(loop, options, static_cast<ClientListener&>(*this));
  }

  // While it is still stopping, OnStopped() calls this again.
  void Start() {
    wanted_ = true;
    if (phase_ != Phase::kStopped) return;
    phase_ = Phase::kRunning;
    witness_->Started();
    if (client_->Start() != Error::kNone) witness_->Note(client_->machine().options_problem());
  }

  void Release(Acknowledge::Which which) {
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

  void Stop(Reason reason = Reason::kSuccess) {
    wanted_ = false;
    if (phase_ != Phase::kRunning) return;
    phase_ = Phase::kStopping;
    witness_->Stopped();
    client_->Stop(reason);
  }

  void Send(const Message& message) {
    const std::string payload = PayloadOf(message);
    const MessageView view{message.topic, payload, static_cast<uint8_t>(message.qos),
                           message.expiry ? std::chrono::seconds(*message.expiry) : kForever};
    PropertyList list;
    list.AddContent(message);
    offered_ = &view;
    const Error error = client_->Publish(message.topic, payload,
                                         {.qos = message.qos,
                                          .retain = message.retain,
                                          .expiry = view.expiry,
                                          .properties = list.properties()});
    if (error == Error::kNone) ReportAccepted();
    offered_ = nullptr;
    if (error == Error::kQueueFull) witness_->Reached(Corner::kClientQueueFull);
    Check(error);
  }

  // A message may end before the call that took it returns, and the witness must hear of it first.
  void ReportAccepted() {
    if (offered_ != nullptr) witness_->PublishAccepted(*std::exchange(offered_, nullptr));
  }

  void Check(Error error) const {
    if (error != Error::kNone) witness_->Note(std::string("refused: ").append(Describe(error)));
  }

  void StackLayers(Connection& connection) override { witness_->StackLayers(connection); }

  void OnConnected(const mqtt::Connack& /*connack*/) override { failures_ = 0; }

  void OnDisconnected(const mqtt::Ending& ending) override {
    witness_->Note(std::string("disconnected: ").append(ending.detail));
    if (ending.cause == mqtt::Ending::kPingTimeout) witness_->Reached(Corner::kClientPingTimeout);
    if (ending.cause == mqtt::Ending::kConnectTimeout) {
      witness_->Reached(Corner::kClientConnectTimeout);
    }
    if (++failures_ > 3) witness_->Reached(Corner::kClientBackedOff);
  }

  void OnStopped(const mqtt::Ending& ending) override {
    if (std::exchange(phase_, Phase::kStopped) == Phase::kRunning) {
      witness_->Note(std::string("gave up: ").append(ending.detail));
      witness_->Reached(Corner::kClientGaveUp);
      witness_->Stopped();
      wanted_ = cooperating_;  // The refusal may have been on its way when the steps ended.
    }
    if (wanted_) Start();
  }

  void OnMessage(const mqtt::Publish& message) override {
    witness_->MessageDelivered({message.topic, message.payload, static_cast<uint8_t>(message.qos)});
    if (!by_hand_ || message.qos == Qos::kAtMostOnce) return;
    unacknowledged_.push_back(message.packet_id);
    if (cooperating_) Release(Acknowledge::Which::kAll);
  }

  void OnPublished(const mqtt::Outgoing& message) override {
    ReportAccepted();
    witness_->PublishCompleted(ViewOf(message));
  }

  void OnPublishFailed(const mqtt::Outgoing& message, mqtt::PublishFailure failure,
                       Reason /*reason*/) override {
    ReportAccepted();
    witness_->PublishFailed(ViewOf(message));
    if (failure == mqtt::PublishFailure::kExpired) witness_->Reached(Corner::kClientMessageExpired);
    if (failure == mqtt::PublishFailure::kSessionLost)
      witness_->Reached(Corner::kClientLostSession);
  }

  Witness* witness_;
  bool by_hand_;
  std::optional<mqtt::Client> client_;
  std::optional<mqtt::ClientJournal> journal_;
  std::deque<uint16_t> unacknowledged_;
  const MessageView* offered_ = nullptr;
  uint32_t failures_ = 0;
  Phase phase_ = Phase::kStopped;
  bool wanted_ = false;
  bool cooperating_ = false;
};

}  // namespace

std::unique_ptr<Peer> MakeRealClient(Loop& loop, const std::string& host, const ClientSetup& setup,
                                     Witness& witness) {
  return std::make_unique<RealClient>(loop, host, setup, witness);
}

}  // namespace dejanet::swarm
