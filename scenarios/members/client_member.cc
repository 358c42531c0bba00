#include "dejanet/scenarios/members/client_member.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "dejanet/os/text.h"
#include "dejanet/sim/periodic_action.h"

namespace dejanet {
namespace {

constexpr Name kPublishStep = "publish";

// In the order of PublishFailure.
constexpr std::array kPublishFailures = {"the broker rejected it", "it expired", "it is too large",
                                         "its session was lost", "it could not be sent"};

}  // namespace

class ClientMember::Series final : public PeriodicAction {
 public:
  Series(ClientMember& owner, Publishing series)
      : PeriodicAction(*owner.node_, series.delay, series.every, series.count, series.qos.data()),
        owner_(&owner),
        series_(std::move(series)) {}

 private:
  void Act(uint64_t index) override { owner_->PublishStamped(series_, index); }

  ClientMember* owner_;
  Publishing series_;
};

ClientMember::ClientMember(Testbed& testbed, std::string name, ClientSettings settings,
                           const ClientAdapter& adapter)
    : testbed_(&testbed), capabilities_(adapter.capabilities), longest_wait_(settings.backoff) {
  // To be told to connect is a part of the workload, so it is a step. To be switched on is not.
  const bool starts_by_step = capabilities_.takes_commands && std::exchange(settings.start, false);
  settings.acknowledge_by_hand = false;
  settings_ = &testbed.Keep(std::move(settings));
  subject_ = &adapter.Add(testbed, std::move(name), *settings_, *this);
  node_ = &subject_->node();
  if (starts_by_step) Start();
}

void ClientMember::OnBoot(Node& node, ClientCommands& commands) {
  node.owner_ = this;
  commands_ = &commands;
  longest_wait_.Reset();
  for (const auto& [filter, qos] : subscriptions_) {
    CheckRequest(commands.Subscribe(filter, {.qos = qos}, {}), filter);
  }
}

void ClientMember::OnCrash() {
  commands_ = nullptr;
  if (!std::exchange(connected_, false) || !on_change_) return;
  // Not at once: the Sim's destructor comes here too, when what the callback uses may be gone.
  testbed_->sim().InBackground(Duration::zero(), [this] { Changed(); });
}

void ClientMember::Start() {
  if (!testbed_->BeginStep(*node_, "start")) return;
  const bool was_started = subject_->started();
  subject_->Start();
  if (was_started) return;
  longest_wait_.Reset();
  Changed();
}

void ClientMember::Stop() {
  if (!capabilities_.stops) return testbed_->Misuse(*node_, "it cannot be stopped");
  if (!testbed_->BeginStep(*node_, "stop")) return;
  const bool was_started = subject_->started();
  subject_->Stop();
  if (was_started) Changed();
}

bool ClientMember::CheckTakesCommands() const {
  if (!capabilities_.takes_commands) testbed_->Misuse(*node_, "it takes no commands");
  return capabilities_.takes_commands;
}

void ClientMember::Subscribe(std::string filter, Qos qos) {
  if (!CheckTakesCommands() || !testbed_->BeginStep(*node_, "subscribe")) return;
  std::erase_if(subscriptions_, [&](const Subscription& old) { return old.filter == filter; });
  subscriptions_.push_back({filter, qos});
  node_->Run([this, filter = std::move(filter), qos] {
    CheckRequest(commands_->Subscribe(filter, {.qos = qos}, {}), filter);
  });
}

void ClientMember::Unsubscribe(std::string filter) {
  if (!CheckTakesCommands() || !testbed_->BeginStep(*node_, "unsubscribe")) return;
  std::erase_if(subscriptions_, [&](const Subscription& old) { return old.filter == filter; });
  node_->Run(
      [this, filter = std::move(filter)] { CheckRequest(commands_->Unsubscribe(filter), filter); });
}

void ClientMember::CheckRequest(Error error, std::string_view filter) const {
  if (error == Error::kNone) return;
  testbed_->Misuse(*node_,
                   std::string("filter \"").append(filter).append("\": ").append(Describe(error)));
}

void ClientMember::Publish(AppMessage message) {
  if (!CheckTakesCommands() || !testbed_->BeginStep(*node_, kPublishStep)) return;
  testbed_->CountMessages(1, message.topic.size() + message.payload.size());
  node_->Run([this, message = std::move(message)] {
    Send({message.topic, message.payload, static_cast<uint8_t>(message.qos)}, message.retain);
  });
}

void ClientMember::Publish(Publishing series) {
  if (!CheckTakesCommands()) return;
  if (series.qos.empty() || std::min(series.delay, series.every) < Duration::zero()) {
    return testbed_->Misuse(*node_, "a series needs a QoS, and times that are not negative");
  }
  testbed_->CountMessages(series.count, series.topic.size() + series.size);
  if (series.count > 0) testbed_->sim().Make<Series>(*this, std::move(series));
}

void ClientMember::PublishStamped(const Publishing& series, uint64_t index) {
  const uint64_t stamp = ++stamps_;
  if (!testbed_->BeginStep(*node_, kPublishStep)) return;
  node_->Run([this, &series, stamp, qos = series.qos[index % series.qos.size()]] {
    std::array<char, 24> digits{'#'};
    const char* end = std::to_chars(&digits[1], digits.data() + digits.size(), stamp).ptr;
    std::string& payload = testbed_->scratch();
    payload.assign(node_->name()).append(digits.data(), end - digits.data());
    if (payload.size() < series.size) payload.resize(series.size, '.');
    Send({series.topic, payload, static_cast<uint8_t>(qos), series.expiry}, series.retain);
  });
}

void ClientMember::Send(const MessageView& message, bool retain) {
  const Error error = commands_->Publish(
      message.topic, message.payload,
      {.qos = static_cast<Qos>(message.qos), .retain = retain, .expiry = message.expiry});
  if (error == Error::kNone) return;
  if (error == Error::kInvalidArgument) {
    return testbed_->Misuse(*node_, "cannot publish " + Mention(message));
  }
  Drop(message, error == Error::kUnreachable ? "QoS 0 is not queued offline" : Describe(error));
}

void ClientMember::OnReport(const MessageReport& report) {
  switch (report.kind) {
    case MessageReport::kAccepted:
      ++stats_.published;
      return;
    case MessageReport::kCompleted:
      if (report.message.qos > 0) fruitless_connections_ = 0;
      return;
    case MessageReport::kFailed:
      return Drop(report.message, kPublishFailures[static_cast<size_t>(report.failure)]);
    case MessageReport::kReceived:
      return Deliver(report.message, report.retain);
  }
}

void ClientMember::Deliver(const MessageView& message, bool retain) {
  ++stats_.received;
  if (!settings_->keep_received && !on_message_) return;
  const AppMessage copy{std::string(message.topic), std::string(message.payload),
                        static_cast<Qos>(message.qos), retain};
  if (settings_->keep_received) received_.push_back(copy);
  if (on_message_) on_message_(copy);
}

void ClientMember::Drop(const MessageView& message, std::string_view cause) {
  node_->Note(("dropped " + Mention(message) + ": ").append(cause));
  ++stats_.dropped;
  Changed();
}

uint64_t ClientMember::Backlog() const {
  if (commands_ == nullptr || !node_->up()) return 0;
  const bool in_between = node_->stalled() || subject_->started() != connected_;
  return (in_between ? 1 : 0) + commands_->Backlog();
}

std::string ClientMember::DescribeBacklog() const {
  const std::string requests = commands_->DescribeBacklog();
  std::string text(node_->name());
  text.append(" ").append(requests.empty() ? "cannot stay connected" : requests);
  text += ", after " + Counted(stats_.connections, "connection") + " in " +
          Counted(stats_.attempts, "attempt");
  if (!last_ending_.empty()) text.append(" (the last ended with: ").append(last_ending_) += ')';
  return text;
}

void ClientMember::Changed() const {
  if (on_change_) on_change_();
}

void ClientMember::OnAttempt() {
  ++stats_.attempts;
  Changed();
}

void ClientMember::OnConnected(bool session_present) {
  node_->Note(session_present ? "connected, and resumed its session" : "connected");
  longest_wait_.Reset();
  connected_ = true;
  ++stats_.connections;
  Changed();
}

void ClientMember::OnDisconnected(const mqtt::Ending& ending) {
  node_->Note(std::string(connected_ ? "disconnected: " : "not connected: ").append(ending.detail));
  last_ending_ = ending.detail;
  testbed_->AllowPause(longest_wait_.Next());
  if (!std::exchange(connected_, false)) return;
  PaceEndlessRetries();
  Changed();
}

// A client that its broker throws out each time is given the whole settle limit all the same. With
// no backoff that would be millions of connections, so it is slowed to the default pace.
void ClientMember::PaceEndlessRetries() {
  constexpr uint32_t kMostAtFullSpeed = 1000;
  if (!settings_->backoff.retry_at_once || !testbed_->settling()) return;
  if (++fruitless_connections_ > kMostAtFullSpeed) node_->Stall(std::chrono::seconds(1));
}

void ClientMember::OnGaveUp(const mqtt::Ending& ending) {
  node_->Note(std::string("gave up: ").append(ending.detail));
  subject_->Stop();  // Or a reboot would start it again.
  Changed();
}

void ClientMember::OnSubscribed(std::string_view filter, mqtt::Reason reason) {
  if (!mqtt::IsFailure(reason)) return;
  node_->Note(std::string("not subscribed to ").append(filter).append(": ").append(NameOf(reason)));
}

}  // namespace dejanet
