#include "dejanet/scenarios/nodes/client_node.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "dejanet/core/base/prefetch.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/nodes/promises.h"
#include "dejanet/scenarios/nodes/wrapping.h"

namespace dejanet {
namespace {

constexpr Name kPublishStep = "publish";

// In the order of PublishFailure.
constexpr std::array kPublishFailures = {"the broker rejected it", "it expired", "it is too large",
                                         "its session was lost", "it could not be sent"};

Duration LengthOf(const Publishing& series) {
  const __int128 length =
      __int128{series.every.count()} * (series.count - 1) + series.delay.count();
  return Duration(static_cast<int64_t>(std::min<__int128>(length, kForever.count())));
}

}  // namespace

// The node's memory.
class ClientNode::Process {
 public:
  explicit Process(ClientNode& owner)
      : owner_(&owner), client_(owner.node_->loop(), owner.Options(), owner) {
    owner.client_ = &client_;
    if (owner.durable_ == nullptr) return;
    journal_ = std::make_unique<mqtt::ClientJournal>(client_, owner.durable_.get());
    opened_ = owner.durable_->Open(*journal_);
  }
  ~Process() { owner_->OnCrash(); }

  Error opened() const { return opened_; }

 private:
  ClientNode* owner_;
  mqtt::Client client_;
  std::unique_ptr<mqtt::ClientJournal> journal_;
  Error opened_ = Error::kNone;
};

// It schedules itself, so that a message costs no allocation here.
class ClientNode::Series final : public Schedulable {
 public:
  Series(ClientNode& owner, Publishing series)
      : owner_(&owner), node_(owner.node_), series_(std::move(series)) {
    sim().BeginWork(LengthOf(series_));
    Wait(series_.delay);
  }

  void OnDue() override {
    sim().choices().set_cause({});
    owner_->PublishStamped(series_, sent_++);
    if (sent_ < series_.count) {
      Wait(series_.every);
    } else {
      sim().EndWork();
    }
  }

  void Prefetch(int hops) const override {
    node_->Prefetch(hops);
    if (hops == 0) PrefetchObject(*this);
    if (hops != 1) return;
    PrefetchBytes(series_.topic.data(), series_.topic.size());
    PrefetchObject(series_.qos.front());
  }

 private:
  Sim& sim() const { return node_->sim(); }
  void Wait(Duration time) {
    sim().world().scheduler().ScheduleRegular(*this, After(sim().now(), time));
  }

  ClientNode* owner_;
  Node* node_;
  uint64_t sent_ = 0;
  Publishing series_;
};

ClientNode::ClientNode(FleetContext& context, std::string name, ClientSettings settings)
    : context_(&context),
      settings_(context.Keep(std::move(settings))),
      longest_wait_(settings_.backoff) {
  if (settings_.persistence) {
    durable_ = std::make_unique<DurableApplication>([this](const Happening& each) { Apply(each); });
  }
  context.sim().AddNode(std::move(name), [this](Node& node) { Boot(node); });
  if (settings_.start) Start();
}

mqtt::ClientOptions ClientNode::Options() const {
  mqtt::ClientOptions options{.host = settings_.host,
                              .port = settings_.port,
                              .client_id = client_id(),
                              .version = settings_.version,
                              .clean_start = settings_.clean_start,
                              .session_expiry = settings_.session_expiry,
                              .keepalive = settings_.keepalive,
                              .window = {.max_inflight_messages = settings_.max_inflight_messages,
                                         .max_inflight_bytes = settings_.max_inflight_bytes,
                                         .max_queued_messages = settings_.max_queued_messages,
                                         .max_queued_bytes = settings_.max_queued_bytes},
                              .receive_maximum = settings_.max_inflight_messages,
                              .backoff = settings_.backoff,
                              .connect_timeout = settings_.connect_timeout};
  if (const std::optional<AppMessage>& will = settings_.will) {
    options.will = mqtt::Will{will->topic, will->payload, will->qos, will->retain};
  }
  return options;
}

void ClientNode::Boot(Node& node) {
  node_ = &node;
  node.PrefetchWith(*this);
  ClientPromise promise = PromiseOf(settings_);
  promise.ping_timeout = Options().ping_timeout;
  promise.connect_timeout = settings_.connect_timeout;
  context_->judge().AddClient(node, promise, settings_.port);
  context_->monitor().Stopped(At());
  if (const Error error = node.Make<Process>(*this).opened(); error != Error::kNone) {
    return context_->Misuse(node, std::string("cannot open its journal: ").append(Describe(error)));
  }
  node.SetGauges([this] {
    return std::vector<Gauge>{
        {kQueuePlot, "", static_cast<int64_t>(client_->machine().outbound().queued())}};
  });
  for (const auto& [filter, qos] : subscriptions_) {
    CheckRequest(client_->Subscribe(filter, {.qos = qos}), filter);
  }
  StartIfWanted();
}

void ClientNode::OnCrash() {
  client_ = nullptr;
  phase_ = Phase::kStopped;
  if (!std::exchange(connected_, false) || !on_change_) return;
  // Not at once: the Sim's destructor comes here too, when what the callback uses may be gone.
  context_->sim().InBackground(Duration::zero(), [this] { Changed(); });
}

void ClientNode::Start() {
  if (!context_->BeginStep(*node_, "start")) return;
  if (!std::exchange(wanted_, true)) Changed();
  node_->Run([this] { StartIfWanted(); });
}

void ClientNode::Stop() {
  if (!context_->BeginStep(*node_, "stop")) return;
  if (std::exchange(wanted_, false)) Changed();
  node_->Run([this] {
    if (phase_ != Phase::kRunning) return;
    phase_ = Phase::kStopping;
    context_->monitor().Stopped(At());
    client_->Stop();
  });
}

// While it is still stopping, OnStopped() calls this again.
void ClientNode::StartIfWanted() {
  if (!wanted_ || phase_ != Phase::kStopped) return;
  phase_ = Phase::kRunning;
  longest_wait_.Reset();
  context_->monitor().Started(At());
  if (client_->Start() == Error::kNone) return;
  context_->Misuse(*node_, client_->machine().options_problem());
}

void ClientNode::Subscribe(std::string filter, Qos qos) {
  if (!context_->BeginStep(*node_, "subscribe")) return;
  std::erase_if(subscriptions_, [&](const Subscription& old) { return old.filter == filter; });
  subscriptions_.push_back({filter, qos});
  node_->Run([this, filter = std::move(filter), qos] {
    CheckRequest(client_->Subscribe(filter, {.qos = qos}), filter);
  });
}

void ClientNode::Unsubscribe(std::string filter) {
  if (!context_->BeginStep(*node_, "unsubscribe")) return;
  std::erase_if(subscriptions_, [&](const Subscription& old) { return old.filter == filter; });
  node_->Run(
      [this, filter = std::move(filter)] { CheckRequest(client_->Unsubscribe(filter), filter); });
}

void ClientNode::CheckRequest(Error error, std::string_view filter) const {
  if (error == Error::kNone) return;
  context_->Misuse(*node_,
                   std::string("filter \"").append(filter).append("\": ").append(Describe(error)));
}

void ClientNode::Publish(AppMessage message) {
  if (!context_->BeginStep(*node_, kPublishStep)) return;
  context_->CountMessages(1, message.topic.size() + message.payload.size());
  node_->Run([this, message = std::move(message)] {
    Send({message.topic, message.payload, static_cast<uint8_t>(message.qos)}, message.retain);
  });
}

void ClientNode::Publish(Publishing series) {
  if (series.qos.empty() || std::min(series.delay, series.every) < Duration::zero()) {
    return context_->Misuse(*node_, "a series needs a QoS, and times that are not negative");
  }
  context_->CountMessages(series.count, series.topic.size() + series.size);
  if (series.count > 0) context_->sim().Make<Series>(*this, std::move(series));
}

void ClientNode::PublishStamped(const Publishing& series, uint64_t index) {
  const uint64_t stamp = ++stamps_;
  if (!context_->BeginStep(*node_, kPublishStep)) return;
  node_->Run([this, &series, stamp, qos = series.qos[index % series.qos.size()]] {
    std::array<char, 24> digits{'#'};
    const char* end = std::to_chars(&digits[1], digits.data() + digits.size(), stamp).ptr;
    std::string& payload = context_->scratch();
    payload.assign(node_->name()).append(digits.data(), end - digits.data());
    if (payload.size() < series.size) payload.resize(series.size, '.');
    Send({series.topic, payload, static_cast<uint8_t>(qos)}, series.retain);
  });
}

void ClientNode::Send(const MessageView& message, bool retain) {
  offered_ = &message;
  const Error error = client_->Publish(message.topic, message.payload,
                                       {.qos = static_cast<Qos>(message.qos), .retain = retain});
  if (error == Error::kNone) return ReportAccepted();
  offered_ = nullptr;
  if (error == Error::kInvalidArgument) {
    return context_->Misuse(*node_, "cannot publish " + Mention(message));
  }
  Drop(message, error == Error::kUnreachable ? "QoS 0 is not queued offline" : Describe(error));
}

// A message may fail before the call that took it returns, and the monitor must hear of it first.
void ClientNode::ReportAccepted() {
  if (offered_ == nullptr) return;
  Report({Happening::kAccepted, *std::exchange(offered_, nullptr)});
}

void ClientNode::Report(const Happening& happening) {
  durable_ != nullptr&& happening.message.qos > 0 ? durable_->Commit(happening) : Apply(happening);
}

void ClientNode::Apply(const Happening& happening) {
  const MessageView& message = happening.message;
  switch (happening.kind) {
    case Happening::kAccepted:
      ++stats_.published;
      return context_->monitor().PublishAccepted(At(), message);
    case Happening::kCompleted:
      return context_->monitor().PublishCompleted(At(), message);
    case Happening::kFailed:
      context_->monitor().PublishFailed(At(), message);
      return Drop(message, happening.cause);
    case Happening::kDelivered:
      return Deliver(message, happening.retain);
  }
}

void ClientNode::Drop(const MessageView& message, std::string_view cause) {
  node_->Note(("dropped " + Mention(message) + ": ").append(cause));
  ++stats_.dropped;
  Changed();
}

uint64_t ClientNode::Backlog() const {
  if (!node_->up()) return 0;
  const bool in_between = node_->stalled() || phase_ == Phase::kStopping || wanted_ != connected_ ||
                          (durable_ != nullptr && !durable_->settled());
  return (in_between ? 1 : 0) + (wanted_ ? client_->unfinished() : 0);
}

std::string ClientNode::DescribeBacklog() const {
  std::string oldest;
  client_->machine().outbound().ForEach([&](const mqtt::Outgoing& message) {
    if (oldest.empty() && !message.released) oldest = Mention(ViewOf(message));
  });
  std::string text(node_->name());
  if (!oldest.empty()) {
    text += " cannot publish " + oldest;
  } else {
    text += client_->unfinished() > 0 ? " cannot finish a request" : " cannot stay connected";
  }
  text += ", after " + Counted(stats_.connections, "connection") + " in " +
          Counted(stats_.attempts, "attempt");
  if (!last_ending_.empty()) text.append(" (the last ended with: ").append(last_ending_) += ')';
  return text;
}

void ClientNode::Changed() const {
  if (on_change_) on_change_();
}

void ClientNode::StackLayers(Connection& connection) {
  WrapOutgoing(connection, *node_, settings_.transport.value_or(MqttTransport::kTcp),
               settings_.host, settings_.port);
}

void ClientNode::OnConnectionEvent(Connection& /*connection*/, const Event& event) {
  if (!Is<event::Open>(event)) return;
  ++stats_.attempts;
  Changed();
}

void ClientNode::OnConnected(const mqtt::Connack& connack) {
  node_->Note(connack.session_present ? "connected, and resumed its session" : "connected");
  longest_wait_.Reset();
  connected_ = true;
  ++stats_.connections;
  Changed();
}

void ClientNode::OnDisconnected(const mqtt::Ending& ending) {
  node_->Note(std::string(connected_ ? "disconnected: " : "not connected: ").append(ending.detail));
  last_ending_ = ending.detail;
  context_->AllowPause(longest_wait_.Next());
  if (!std::exchange(connected_, false)) return;
  PaceEndlessRetries();
  Changed();
}

// A client that its broker throws out each time is given the whole settle limit all the same. With
// no backoff that would be millions of connections, so it is slowed to the default pace.
void ClientNode::PaceEndlessRetries() {
  constexpr uint32_t kMostAtFullSpeed = 1000;
  if (!settings_.backoff.retry_at_once || !context_->settling()) return;
  if (++fruitless_connections_ > kMostAtFullSpeed) node_->Stall(std::chrono::seconds(1));
}

void ClientNode::OnStopped(const mqtt::Ending& ending) {
  if (std::exchange(phase_, Phase::kStopped) == Phase::kStopping) return StartIfWanted();
  node_->Note(std::string("gave up: ").append(ending.detail));
  context_->monitor().Stopped(At());
  wanted_ = false;
  Changed();
}

void ClientNode::OnMessage(const mqtt::Publish& message) {
  Report({Happening::kDelivered,
          {message.topic, message.payload, static_cast<uint8_t>(message.qos)},
          message.retain});
}

void ClientNode::Deliver(const MessageView& message, bool retain) {
  ++stats_.received;
  context_->monitor().MessageDelivered(At(), message);
  if (!settings_.keep_received && !on_message_) return;
  const AppMessage copy{std::string(message.topic), std::string(message.payload),
                        static_cast<Qos>(message.qos), retain};
  if (settings_.keep_received) received_.push_back(copy);
  if (on_message_) on_message_(copy);
}

void ClientNode::OnPublished(const mqtt::Outgoing& message) {
  if (message.qos != Qos::kAtMostOnce) fruitless_connections_ = 0;
  ReportAccepted();
  Report({Happening::kCompleted, ViewOf(message)});
}

void ClientNode::OnPublishFailed(const mqtt::Outgoing& message, mqtt::PublishFailure failure,
                                 mqtt::Reason /*reason*/) {
  ReportAccepted();
  Report({.kind = Happening::kFailed,
          .message = ViewOf(message),
          .cause = kPublishFailures[static_cast<size_t>(failure)]});
}

void ClientNode::OnSubscribed(std::string_view filter, mqtt::Reason reason) {
  if (!mqtt::IsFailure(reason)) return;
  node_->Note(std::string("not subscribed to ").append(filter).append(": ").append(NameOf(reason)));
}

}  // namespace dejanet
