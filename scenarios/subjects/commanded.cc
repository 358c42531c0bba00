#include "dejanet/scenarios/subjects/commanded.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/console/input.h"

namespace dejanet {
namespace {

using std::chrono::seconds;

constexpr int kSteadySeconds = 8;

constexpr std::pair<const char*, mqtt::PropertyId> kTextProperties[] = {
    {"content_type", mqtt::PropertyId::kContentType},
    {"response_topic", mqtt::PropertyId::kResponseTopic}};

struct Goal {
  Name name;
  const char* gap;
};

// By the verb that meets each.
constexpr Goal kGoals[] = {
    {"connect", "read no commands, so it was searched from the broker's side alone"},
    {"accepted", "reported no publish as accepted, so none could be missed"},
    {"completed", "reported no publish as completed, so that was not judged"},
    {"received", "reported no message as received, so what it hands on was not judged"},
    {"connected", "reported no connection, so its callbacks were not judged"},
};

Line ConnectLine(const ClientSettings& settings, std::string_view name) {
  const bool mqtt5 = settings.version == Version::k5;
  Line line("connect");
  line.Add("host", settings.host).Add("port", settings.port).Add("id", ClientIdOf(settings, name));
  line.Add("version", mqtt5 ? "5" : "3.1.1").Add("clean", settings.clean_start ? 1 : 0);
  line.Add("keepalive", settings.keepalive.count());
  const auto add_for_mqtt5 = [&](std::string_view key, uint64_t number) {
    if (mqtt5 && number != 0) line.Add(key, number);
  };
  add_for_mqtt5("session_expiry", settings.session_expiry.value_or(seconds(0)).count());
  add_for_mqtt5("receive_max", settings.max_inflight_messages);
  add_for_mqtt5("topic_alias_max", settings.topic_aliases);
  if (mqtt5 && !settings.auth_method.empty()) line.Add("auth_method", settings.auth_method);
  if (settings.username) line.Add("username", *settings.username);
  if (settings.password) line.Add("password", *settings.password);
  if (const std::optional<AppMessage>& will = settings.will) {
    line.Add("will_topic", will->topic).Add("will_payload", will->payload);
    line.Add("will_qos", static_cast<int>(will->qos)).Add("will_retain", will->retain ? 1 : 0);
    add_for_mqtt5("will_delay", settings.will_delay.count());
  }
  const MqttTransport transport = settings.transport.value_or(MqttTransport::kTcp);
  if (transport != MqttTransport::kTcp) {
    line.Add("transport", kTransportNames[static_cast<size_t>(transport)]);
  }
  return line;
}

// It keeps to what any adapter can be expected to handle: `connect` and `disconnect` take turns,
// the rest come in between, and a subscription is asked for only while there is a connection.
class CommandedClient final : public ClientSubject, private ClientCommands, private TraceObserver {
 public:
  CommandedClient(const ClientAdapter::Arguments& arguments, ClientSubject& client,
                  const Abilities& abilities)
      : testbed_(&arguments.testbed),
        observer_(&arguments.observer),
        settings_(&arguments.settings),
        client_(&client),
        max_qos_(abilities.max_qos) {
    Sim& sim = testbed_->sim();
    if (abilities.takes_commands) input_.emplace(node(), [this] { Begin(); });
    sim.trace().Observe(*this);
    sim.OnSettling([this] { WindDown(testbed_->sim().now() + kLongestWindDown); });
    sim.engine().OnCoverage([this](Coverage& coverage) { ReportGoals(coverage); });
    Begin();
  }

  Node& node() const override { return client_->node(); }
  bool started() const override { return client_->started(); }
  void Start() override { client_->Start(); }
  void Stop() override { client_->Stop(); }
  void Signal(int signal) override { client_->Signal(signal); }
  void Update(const ClientSettings& settings) override { settings_ = &settings; }

 private:
  void Begin() {
    wanted_ = false;
    subscriptions_.clear();
    requests_.clear();
    (void)Connect();
    observer_->OnBoot(node(), *this);
  }

  void Send(Line command) {
    if (input_) input_->Send(std::move(command));
  }

  Error Connect() override {
    if (std::exchange(wanted_, true)) return Error::kNone;
    may_be_new_ = true;
    Send(ConnectLine(*settings_, node().name()));
    return Error::kNone;
  }

  void Disconnect(mqtt::Reason /*reason*/) override {
    if (std::exchange(wanted_, false)) Send(Line("disconnect"));
  }

  Error Subscribe(std::string_view filter, mqtt::SubscriptionOptions options,
                  mqtt::Properties /*properties*/) override {
    const auto qos = static_cast<int>(std::min(options.qos, max_qos_));
    Line line = Line("subscribe").Add("topic", filter).Add("qos", qos);
    if (options.no_local) line.Add("no_local", 1);
    subscriptions_.insert_or_assign(std::string(filter), line);
    return Request(line);
  }

  Error Unsubscribe(std::string_view filter) override {
    subscriptions_.erase(std::string(filter));
    return Request(Line("unsubscribe").Add("topic", filter));
  }

  Error Request(Line line) {
    requests_.push_back(std::move(line));
    if (connected_ && !may_be_new_ && wanted_) SendRequests();
    return Connect();
  }

  void SendRequests() {
    for (Line& line : std::exchange(requests_, {})) Send(std::move(line));
  }

  Error Publish(std::string_view topic, std::string_view payload,
                const mqtt::PublishOptions& options) override {
    (void)Connect();
    Line line("publish");
    line.Add("topic", topic).Add("qos", static_cast<int>(std::min(options.qos, max_qos_)));
    line.Add("retain", options.retain ? 1 : 0);
    if (options.expiry != kForever) line.Add("expiry", options.expiry / seconds(1));
    for (const auto& [key, id] : kTextProperties) {
      if (const auto text = options.properties.Text(id)) line.Add(key, *text);
    }
    if (!options.properties.empty()) line.Add("user_key", "k").Add("user_value", "v");
    Send(line.Add("payload", payload));
    return Error::kNone;
  }

  Error Acknowledge(uint16_t /*packet_id*/) override { return Error::kInvalidArgument; }
  bool connected() const override { return connected_; }
  uint64_t Backlog() const override { return 0; }

  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    using enum TraceEvent::Kind;
    if (event.node == node().index()) {
      if (event.kind == kBoot && input_) input_->OnStart();
      if (event.kind == kReport || event.kind == kCommand) verbs_.emplace(Line(event.bytes).verb());
    }
    const ClientStatus status = testbed_->monitor().StatusOf(node().index());
    if (std::exchange(connected_, status.connected) == status.connected) return;
    steady_seconds_ = 0;
    if (!connected_ || !wanted_) return;
    if (std::exchange(may_be_new_, false) || !status.resumed) {
      std::erase_if(requests_, [](const Line& line) { return line.verb() == "subscribe"; });
      for (const auto& [filter, line] : subscriptions_) requests_.push_back(line);
    }
    SendRequests();
  }

  void WindDown(Time end) {
    Sim& sim = testbed_->sim();
    if (!node().up()) return;  // A board is switched off once it has been judged.
    const bool behind = input_ && input_->used() && !input_->empty();
    steady_seconds_ = connected_ && !behind ? steady_seconds_ + 1 : 0;
    if (sim.now() < end && (steady_seconds_ <= kSteadySeconds || !testbed_->OwesNothing(node()))) {
      return sim.After(seconds(1), [this, end] { WindDown(end); });
    }
    if (!connected_) NotJudged("what it owed, as it was not connected in the end");
    if (behind) NotJudged("commands that it never came to");
    if (testbed_->monitor().StatusOf(node().index()).doubted && verbs_.contains("received")) {
      NotJudged("repeated messages, after a crash or damaged bytes");
    }
  }

  void NotJudged(std::string_view what) const {
    testbed_->sim().trace().CountNotJudged(node().index(), what);
  }

  void ReportGoals(Coverage& coverage) const {
    for (const auto& [name, gap] : kGoals) {
      if (name.text() == "connect" && !input_) continue;
      if (verbs_.contains(std::string(name.text()))) {
        coverage.Met(name, node().id());
      } else {
        coverage.Missed(name, node().id(), gap, Gap::Excuse::kHarmless);
      }
    }
  }

  Testbed* testbed_;
  ClientObserver* observer_;
  const ClientSettings* settings_;
  ClientSubject* client_;
  Qos max_qos_;
  std::optional<Input> input_;
  std::map<std::string, Line> subscriptions_;
  std::vector<Line> requests_;   // That wait for a connection.
  std::set<std::string> verbs_;  // Of the commands that it took and the reports that it made.
  int steady_seconds_ = 0;
  bool wanted_ = false;
  bool connected_ = false;
  bool may_be_new_ = false;  // It has not connected since `connect`, and may know no subscription.
};

}  // namespace

ClientAdapter Commanded(ClientAdapter client, const Abilities& abilities) {
  client.capabilities.takes_commands = client.capabilities.takes_lines = true;
  client.promise.promises.Add(Promise::kVerifiesCertificates);
  client.make = [make = std::move(client.make),
                 abilities](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
    return arguments.testbed.sim().Make<CommandedClient>(arguments, make(arguments), abilities);
  };
  return client;
}

}  // namespace dejanet
