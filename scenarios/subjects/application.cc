#include "dejanet/scenarios/subjects/application.h"

#include <utility>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/check.h"

namespace dejanet {
namespace {

mqtt::ClientOptions OptionsOf(const ClientSettings& settings, std::string_view name,
                              Buffer&& will_properties) {
  mqtt::ClientOptions options{.host = settings.host,
                              .port = settings.port,
                              .client_id = ClientIdOf(settings, name),
                              .version = settings.version,
                              .clean_start = settings.clean_start,
                              .session_expiry = settings.session_expiry,
                              .keepalive = settings.keepalive,
                              .username = settings.username,
                              .password = settings.password,
                              .window = {.max_inflight_messages = settings.max_inflight_messages,
                                         .max_inflight_bytes = settings.max_inflight_bytes,
                                         .max_queued_messages = settings.max_queued_messages,
                                         .max_queued_bytes = settings.max_queued_bytes,
                                         .queue_qos0_messages = settings.queue_qos0_messages},
                              .receive_maximum = settings.max_inflight_messages,
                              .backoff = settings.backoff,
                              .connect_timeout = settings.connect_timeout,
                              .ping_timeout = settings.ping_timeout,
                              .acknowledge_by_hand = settings.acknowledge_by_hand,
                              .inbound_topic_aliases = settings.topic_aliases,
                              .outbound_topic_aliases = settings.topic_aliases};
  if (settings.max_packet_size != 0) options.max_packet_size = settings.max_packet_size;
  if (const std::optional<AppMessage>& will = settings.will) {
    mqtt::PropertyWriter writer(will_properties);
    if (const auto delay = static_cast<uint32_t>(settings.will_delay.count()); delay != 0) {
      writer.Add(mqtt::PropertyId::kWillDelayInterval, delay);
    }
    options.will = {will->topic, will->payload, will->qos, will->retain, writer.properties()};
  }
  return options;
}

}  // namespace

// The client copies its options, so their buffer need only last for the call.
Application::Application(Loop& loop, const ClientSettings& settings, std::string_view name,
                         ClientObserver& observer)
    : observer_(&observer),
      acknowledges_by_hand_(settings.acknowledge_by_hand),
      client_(loop, OptionsOf(settings, name, Buffer(Heap())), *this) {}

mqtt::ClientJournal& Application::AddJournal(JournalOwner* records) {
  journal_ = std::make_unique<mqtt::ClientJournal>(client_, records);
  return *journal_;
}

// While it is still stopping, OnStopped() calls this again.
Error Application::Connect() {
  wanted_ = true;
  if (phase_ != Phase::kStopped) return Error::kNone;
  phase_ = Phase::kRunning;
  OnStarting();
  return client_.Start();
}

void Application::Disconnect(mqtt::Reason reason) {
  wanted_ = false;
  if (phase_ != Phase::kRunning) return;
  phase_ = Phase::kStopping;
  OnStopping();
  client_.Stop(reason);
}

Error Application::Publish(std::string_view topic, std::string_view payload,
                           const mqtt::PublishOptions& options) {
  return Offer({topic, payload, static_cast<uint8_t>(options.qos), options.expiry},
               [&] { return client_.Publish(topic, payload, options); });
}

uint64_t Application::Backlog() const {
  const bool busy = phase_ == Phase::kStopping || (journal_ != nullptr && !journal_->settled());
  return (busy ? 1 : 0) + (wanted_ ? client_.unfinished() : 0);
}

std::string Application::DescribeBacklog() const {
  std::string oldest;
  machine().outbound().ForEach([&](const mqtt::Outgoing& message) {
    if (oldest.empty() && !message.released) oldest = Mention(ViewOf(message));
  });
  if (!oldest.empty()) return "cannot publish " + oldest;
  return client_.unfinished() > 0 ? "cannot finish a request" : "";
}

// The model checker relies on a copy that encodes alike, but its models reach few states.
void Application::CheckInvariants() const {
  Buffer original(Heap());
  Buffer copy(Heap());
  StateEncoder(original, Time()).Add(machine());
  StateEncoder(copy, Time()).Add(mqtt::ClientMachine(machine()));
  DEJANET_CHECK(original.view() == copy.view());
}

void Application::OnConnectionEvent(Connection& /*connection*/, const Event& event) {
  if (Is<event::Open>(event)) observer_->OnAttempt();
}

void Application::OnConnected(const mqtt::Connack& connack) {
  OnConnectionReport(/*begun=*/true);
  observer_->OnConnected(connack.session_present);
}

void Application::OnDisconnected(const mqtt::Ending& ending) {
  OnConnectionReport(/*begun=*/false);
  observer_->OnDisconnected(ending);
}

void Application::OnStopped(const mqtt::Ending& ending) {
  if (std::exchange(phase_, Phase::kStopped) == Phase::kRunning) {
    wanted_ = false;
    OnStopping();
    observer_->OnGaveUp(ending);
  } else if (wanted_) {
    (void)Connect();  // Its options were good the first time.
  }
}

void Application::OnMessage(const mqtt::Publish& message) {
  Reporter::OnMessage(message);
  if (acknowledges_by_hand_ && message.qos != Qos::kAtMostOnce) {
    observer_->OnUnacknowledged(message.packet_id);
  }
}

}  // namespace dejanet
