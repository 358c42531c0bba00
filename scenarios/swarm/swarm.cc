#include "dejanet/scenarios/swarm/swarm.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/scenarios/nodes/broker_node.h"
#include "dejanet/scenarios/nodes/context.h"
#include "dejanet/scenarios/nodes/durable_application.h"
#include "dejanet/scenarios/nodes/promises.h"
#include "dejanet/scenarios/nodes/wrapping.h"
#include "dejanet/scenarios/swarm/conf_folder.h"
#include "dejanet/scenarios/swarm/draw.h"
#include "dejanet/scenarios/swarm/peer.h"
#include "dejanet/scenarios/swarm/play.h"
#include "dejanet/scenarios/swarm/step_line.h"
#include "dejanet/scenarios/swarm/striker.h"

namespace dejanet::swarm {
namespace {

constexpr const char* kBrokerName = "broker";

class Marks : public Witness {
 public:
  Marks(Sim& sim, const Options& options)
      : sim_(&sim), without_(options.without), own_broker_(!options.broker) {}

  void Declare() const {
    for (const CornerInfo& corner : kCorners) Mark(corner, false);
  }
  void Reached(Corner corner) override { Mark(kCorners[static_cast<size_t>(corner)], true); }

 private:
  void Mark(const CornerInfo& corner, bool reached) const {
    if (without_.HasAnyOf(corner.needs) || (corner.by_reason_code && !own_broker_)) return;
    sim_->Sometimes(corner.name, reached);
  }

  Sim* sim_;
  Features without_;
  bool own_broker_;
};

class OwnBroker final : public Subject {
 public:
  OwnBroker(FleetContext& context, const BrokerSettings& settings, Witness& witness)
      : broker_(context, kBrokerName, settings) {
    broker_.set_on_change([this, &witness] {
      if (broker_.stats().dropped > 0) witness.Reached(Corner::kBrokerDropped);
      if (broker_.stats().refusals > 0) witness.Reached(Corner::kBrokerRefused);
    });
  }

  Node& node() override { return broker_.node(); }
  void Stop() override { broker_.Stop(); }
  void Start() override { broker_.Start(); }
  void Update(const BrokerSettings& settings) override { broker_.Update(settings); }
  uint64_t Backlog() const override { return broker_.Backlog(); }
  uint64_t UnreadBacklog() const override { return broker_.UnreadBacklog(); }

 private:
  BrokerNode broker_;
};

// A peer on a node of its own. This outlives the node's crashes; the peer does not.
class Actor final : private Marks {
 public:
  Actor(FleetContext& context, const Marks& marks, const Setup& setup)
      : Marks(marks), context_(&context) {
    context.sim().AddNode(kBrokerName, [this, &setup](Node& node) {
      node_ = &node;
      Keep(MakeScriptedBroker(node.loop(), *setup.greeting, setup.broker_habits, *this));
    });
  }

  Actor(FleetContext& context, const Marks& marks, ClientSetup client, const Node& broker,
        MqttTransport transport, const ClientMaker& make_client)
      : Marks(marks),
        context_(&context),
        client_(std::move(client)),
        host_(broker.name()),
        transport_(transport) {
    context.sim().AddNode(client_.name, [this, &make_client](Node& node) {
      node_ = &node;
      node.Note(Describe(client_));
      if (make_client) return Keep(make_client(node, client_));
      if (client_.real) Enrol();
      Keep(MakeClient(node.loop(), host_, client_, *this));
    });
    if (client_.drift_ppm == 0) return;
    context.sim().world().Struck(Fault::kDrift, node_->index(), kNoNode,
                                 std::to_string(client_.drift_ppm) + " ppm");
    node_->SetDrift(client_.drift_ppm);
  }

  Node& node() const { return *node_; }

  void Take(const Action& action) {
    const auto* connect = std::get_if<Connect>(&action);
    if (connect != nullptr && connect->options && client_.real) {
      client_.options = *connect->options;
      node_->Crash();
      return node_->Boot();
    }
    node_->Run([this, action] { peer_->Take(action); });
  }

  void Cooperate() {
    cooperating_ = true;
    node_->Run([this] { peer_->Cooperate(); });
  }

  // A pause in reading makes it time out and send its message again. With no name it takes nothing
  // over, and a broker cannot see a paused connection close, so each copy waits for tokens too.
  bool OutrunsZones() const {
    const ConnectOptions& options = client_.options;
    return client_.real && options.client_id.empty() && options.version == Version::k311 &&
           options.keepalive != 0;
  }

  uint64_t Backlog() const { return node_->up() && !node_->stalled() ? peer_->Backlog() : 1; }

 private:
  using Happening = DurableApplication::Happening;

  void Keep(std::unique_ptr<Peer> peer) {
    peer_ = node_->Make<std::unique_ptr<Peer>>(std::move(peer)).get();
    if (cooperating_) peer_->Cooperate();
  }

  void Enrol() {
    const ConnectOptions& options = client_.options;
    ClientSettings settings{.max_inflight_messages = WindowOf(options),
                            .max_inflight_bytes = options.max_inflight_bytes,
                            .max_queued_messages = options.max_queued_messages,
                            .max_queued_bytes = options.max_queued_bytes,
                            .backoff = options.backoff};
    settings.persistence = client_.durable;
    ClientPromise promise = PromiseOf(settings);
    promise.acknowledges_by_hand = options.acknowledge_by_hand;
    promise.ping_timeout = promise.connect_timeout = options.timeout;
    context_->judge().AddClient(*node_, promise, options.port);
    Stopped();
  }

  MqttMonitor& monitor() const { return context_->monitor(); }
  Moment At() const { return context_->judge().At(*node_); }

  void StackLayers(Connection& connection) override {
    WrapOutgoing(connection, *node_, transport_, host_, client_.options.port);
  }
  void Note(std::string_view text) override { node_->Note(text); }
  void Started() override { monitor().Started(At()); }
  void Stopped() override { monitor().Stopped(At()); }
  void PublishAccepted(const MessageView& message) override {
    Report({Happening::kAccepted, message});
  }
  void PublishCompleted(const MessageView& message) override {
    Report({Happening::kCompleted, message});
  }
  void PublishFailed(const MessageView& message) override {
    node_->Note("gave up " + Mention(message));
    Report({Happening::kFailed, message});
  }
  void MessageDelivered(const MessageView& message) override {
    Report({Happening::kDelivered, message});
  }
  JournalOwner* application() override { return &durable_; }
  Error OpenJournal(mqtt::ClientJournal& journal, std::string_view /*client*/) override {
    const Error error = durable_.Open(journal);
    journal_open_ = error == Error::kNone;
    if (!journal_open_)
      context_->Misuse(*node_, std::string("cannot open its journal: ").append(Describe(error)));
    return error;
  }

  void Report(const Happening& happening) {
    journal_open_&& happening.message.qos > 0 ? durable_.Commit(happening) : Tell(happening);
  }

  void Tell(const Happening& happening) const {
    constexpr std::array kCalls = {&MqttMonitor::PublishAccepted, &MqttMonitor::PublishCompleted,
                                   &MqttMonitor::PublishFailed, &MqttMonitor::MessageDelivered};
    (monitor().*kCalls[happening.kind])(At(), happening.message);
  }

  FleetContext* context_;
  ClientSetup client_;
  std::string host_;
  MqttTransport transport_ = MqttTransport::kTcp;
  Node* node_ = nullptr;
  Peer* peer_ = nullptr;  // Valid while the node is up.
  DurableApplication durable_{[this](const Happening& happening) { Tell(happening); }};
  bool journal_open_ = false;
  bool cooperating_ = false;
};

class Director {
 public:
  Director(Sim& sim, const Options& options, RunConfig config, ClientMaker make_client = {})
      : sim_(&sim),
        options_(options),
        make_client_(std::move(make_client)),
        context_(sim),
        marks_(sim, options),
        config_(std::move(config)),
        striker_(sim, Has(Feature::kAimedFaults), marks_),
        clients_(config_.setup.clients.size()) {}

  void Run() {
    Begin();
    for (uint32_t i = 0; i < config_.steps && !sim_->violation(); ++i) DrawAndPerform(DrawStep);
    // Another broker's timers are judged with seconds of slack, so they need longer to fall due.
    if (options_.broker && !sim_->violation()) DrawAndPerform(DrawLull);
    if (!sim_->violation()) End();
  }

  void Play(const std::vector<Step>& steps) {
    Begin();
    for (size_t next = 0; next < steps.size() && !sim_->violation();) {
      uint64_t number = 0;
      if (sim_->choices().BeginStep("step", kSwarm, number)) Perform(steps[next++], number);
    }
    if (!sim_->violation()) End();
  }

 private:
  bool Has(Feature feature) const { return config_.features.Has(feature); }
  Node& broker_node() { return subject_ ? subject_->node() : scripted_broker_->node(); }

  void Begin() {
    marks_.Declare();
    context_.judge().set_clients_drawn();
    if (options_.script != nullptr) *options_.script = {config_.setup};
    const bool noise = Has(Feature::kNetworkNoise);
    const bool bad_disk = Has(Feature::kPersistence) && Has(Feature::kDiskFaults);
    sim_->network().SetDefaultLink(config_.setup.link);
    sim_->faults().Enable({.delays = noise,
                           .splits = noise,
                           .loss = noise,
                           .refusals = noise,
                           .lookup_failures = noise,
                           .tick_wrap = Has(Feature::kClockFaults),
                           .slow_disk = bad_disk,
                           .disk_errors = bad_disk});
    AddBroker();
    if (options_.bystanders) options_.bystanders(*sim_, context_.judge(), broker_node());
    sim_->AddBacklog([this] { return Backlog(); });
  }

  void AddBroker() {
    const Setup& setup = config_.setup;
    if (setup.greeting) {
      scripted_broker_ = std::make_unique<Actor>(context_, marks_, setup);
      broker_node().Note("is scripted, and " + Describe(*setup.greeting));
      if (Has(Feature::kWithholding) || Has(Feature::kOddities) || Has(Feature::kIllegal)) {
        broker_node().Note(Describe(setup.broker_habits));
      }
      return;
    }
    ChangeSettings(setup.broker_settings);
    const Dice dice(sim_->choices(), "broker");
    if (!options_.broker && Has(Feature::kRestrictions) && dice.Flip("from-files", {1, 3})) {
      folder_.emplace(dice);
    }
    subject_ = options_.broker ? options_.broker(*sim_, context_.judge(), settings_)
                               : std::make_unique<OwnBroker>(context_, Loaded(), marks_);
    if (folder_) broker_node().Note("reads its settings from files");
    if (subject_->takes_settings() && !setup.broker_settings.options.empty())
      broker_node().Note(Describe(setup.broker_settings));
  }

  BrokerSettings Loaded() const { return folder_ ? folder_->Reread(settings_) : settings_; }

  void ChangeSettings(const Update& update) {
    DEJANET_CHECK(Apply(update, settings_).ok());
    for (auto& listener : settings_.listeners) listener = Over(config_.setup.transport, listener);
  }

  // The kind of step and who takes it are drawn under it too, so its identity is its place alone.
  void DrawAndPerform(decltype(DrawStep) draw) {
    uint64_t number = 0;
    if (!sim_->choices().BeginStep("step", kSwarm, number)) return;
    const std::optional<Step> step = draw(sim_->choices(), config_, number);
    if (!step || absent_.contains(step->who)) return;
    if (DrawsAbsence(*step)) absent_.insert(step->who);
    Perform(*step, number);
  }

  // Any step brings a client back, so few queues grow old. dejanet's own broker runs enough seeds
  // to make up for that.
  bool DrawsAbsence(const Step& step) const {
    return options_.broker && std::holds_alternative<Disconnect>(step.action) &&
           absent_.size() + 1 < clients_.size() &&
           Dice(sim_->choices(), kSwarm).Flip("stays-away", {1, 2});
  }

  void Perform(const Step& step, uint64_t number) {
    if (options_.script != nullptr) options_.script->steps.push_back(step);
    if (scripted_broker_) Introduce(0, nullptr);
    const bool done = step.who != kBroker && Introduce(step.who, &step.action);
    Node& node = step.who == kBroker ? broker_node() : clients_[step.who]->node();
    Announce(node, step.action, number);
    if (!done) Take(step, node);
    const auto* wait = std::get_if<Wait>(&step.action);
    sim_->RunFor(wait != nullptr ? wait->length : step.pause);
  }

  // Adds the client if it is new. True if that has carried out `first_action`.
  bool Introduce(uint32_t who, const Action* first_action) {
    if (clients_[who]) return false;
    ClientSetup client = config_.setup.clients[who];
    const auto* connect = std::get_if<Connect>(first_action);
    if (connect != nullptr && connect->options) client.options = *connect->options;
    clients_[who] = std::make_unique<Actor>(context_, marks_, std::move(client), broker_node(),
                                            config_.setup.transport, make_client_);
    return connect != nullptr;
  }

  void Announce(Node& node, const Action& action, uint64_t number) {
    const auto* strike = std::get_if<Strike>(&action);
    const bool shows_itself = strike != nullptr && strike->delay == Duration::zero() &&
                              strike->moment == Strike::Moment::kAfterDelay;
    if (shows_itself) return;
    AddStepLine(node, KindOf(action), number, Describe(action));
  }

  void Take(const Step& step, Node& node) {
    if (const auto* strike = std::get_if<Strike>(&step.action)) {
      striker_.Take(*strike, node);
    } else if (const auto* update = std::get_if<Update>(&step.action)) {
      ChangeSettings(*update);
      subject_->Update(Loaded());
    } else if (const auto* restart = std::get_if<Restart>(&step.action)) {
      subject_->Stop();
      sim_->InBackground(restart->down_for, [this] { subject_->Start(); });
    } else if (!std::holds_alternative<Wait>(step.action)) {
      (step.who == kBroker ? scripted_broker_ : clients_[step.who])->Take(step.action);
    }
  }

  void End() {
    sim_->choices().set_cause({});
    striker_.Disarm();
    if (subject_) {
      LiftRestrictions();
      subject_->Start();
    } else {
      scripted_broker_->Cooperate();
    }
    for (const std::unique_ptr<Actor>& client : clients_) {
      if (client) client->Cooperate();
    }
    sim_->After(options_.grace, [] {});
    sim_->HealAndSettle();
  }

  // Those under which a correct client might be turned away for ever.
  void LiftRestrictions() {
    const BrokerSettings before = settings_;
    const BrokerSettings usual;
    settings_.max_packet_size = usual.max_packet_size;
    settings_.retain_available = usual.retain_available;
    settings_.max_keepalive = usual.max_keepalive;
    settings_.max_sessions = usual.max_sessions;
    settings_.max_retained_messages = usual.max_retained_messages;
    for (auto& listener : settings_.listeners) listener.max_connections = 0;
    if (std::ranges::any_of(clients_,
                            [](auto& client) { return client && client->OutrunsZones(); })) {
      for (auto& zone : settings_.zones) zone.messages = zone.bytes = {};
    }
    ChangeSettings({.second_listener = Has(Feature::kListeners)});
    if (folder_) folder_->DropPasswords();
    if (settings_ == before && !folder_) return;
    broker_node().Note("lifts its restrictions");
    subject_->Update(Loaded());
  }

  uint64_t Backlog() const {
    uint64_t total = subject_ ? subject_->Backlog() : 0;
    if (scripted_broker_ && clients_.front()) total += scripted_broker_->Backlog();
    for (const std::unique_ptr<Actor>& client : clients_) {
      if (client) total += client->Backlog();
    }
    return total > 0 && subject_ ? total + subject_->UnreadBacklog() : total;
  }

  Sim* sim_;
  Options options_;
  ClientMaker make_client_;
  FleetContext context_;
  Marks marks_;
  RunConfig config_;
  Striker striker_;
  BrokerSettings settings_;
  std::optional<ConfFolder> folder_;
  std::unique_ptr<Subject> subject_;  // One of these two is the broker.
  std::unique_ptr<Actor> scripted_broker_;
  std::vector<std::unique_ptr<Actor>> clients_;  // Null until its first step.
  std::set<uint32_t> absent_;                    // Clients that take no more steps.
};

// Another broker may count all that waits for a full socket against its queue limit, and so drop
// acknowledgements too. With a limit of a few messages, one short write would lead to that.
void KeepTinyQueuesFromFullSockets(RunConfig& config) {
  if (!config.features.HasAnyOf({Feature::kNetworkNoise, Feature::kHugePayloads})) return;
  std::erase_if(config.setup.broker_settings.options, [](const mqtt::Option& option) {
    return option.name == "max_queued_messages" && option.value != "0";
  });
}

}  // namespace

void Run(Sim& sim, const Options& options) {
  RunConfig config =
      DrawRunConfig(sim.choices(), options.without, options.most_clients, options.most_steps);
  if (options.broker) KeepTinyQueuesFromFullSockets(config);
  sim.Make<Director>(sim, options, std::move(config)).Run();
}

void Play(Sim& sim, const Script& script, const Options& options, ClientMaker make_client) {
  RunConfig config{.features = {Feature::kAimedFaults, Feature::kNetworkNoise},
                   .setup = script.setup};
  sim.Make<Director>(sim, options, std::move(config), std::move(make_client)).Play(script.steps);
}

}  // namespace dejanet::swarm
