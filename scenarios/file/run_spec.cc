#include "dejanet/scenarios/file/run_spec.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "dejanet/scenarios/file/expectations.h"
#include "dejanet/scenarios/fleet.h"

namespace dejanet::scenario {
namespace {

class Runner {
 public:
  Runner(Sim& sim, std::shared_ptr<const Spec> spec, StandIn stand_in)
      : sim_(&sim), spec_(std::move(spec)), stand_in_(std::move(stand_in)), fleet_(sim) {}

  void Run() {
    sim_->network().SetDefaultLink(spec_->link);
    if (spec_->date) sim_->set_date(*spec_->date);
    for (const auto& names : spec_->joined_brokers) fleet_.judge().JoinBrokers(names);
    // The wrap strikes as a node boots, and the other faults need the nodes to exist.
    sim_->faults().Enable({.tick_wrap = spec_->faults.tick_wrap});
    for (const BrokerSpec& broker : spec_->brokers) AddBroker(broker);
    for (const GroupSpec& group : spec_->groups) {
      for (uint32_t number = 1; number <= group.nodes.count; ++number) {
        if (group.registered) {
          sim_->AddNode(NodeName(group, number), group.registered(*sim_));
          clients_.emplace_back();
        } else {
          AddClient(group, number);
        }
        if (group.link) sim_->network().SetLink(NewestNode().host(), *group.link);
      }
    }
    for (const auto& [receiver, senders] : senders_) {
      ExpectExactlyOnce(fleet_, senders, ClientAt(receiver));
    }
    for (const NodeRange& nodes : spec_->bystanders) {
      for (uint32_t i = 0; i < nodes.count; ++i)
        fleet_.judge().AddBystander(NodeAt(nodes.first + i));
    }
    ExpectDeliveries();
    if (spec_->faults_start == Duration::zero()) {
      EnableFaults();
    } else {
      sim_->faults().Enable({});
      sim_->After(spec_->faults_start, [this] { EnableFaults(); });
    }
    for (const StepSpec& step : spec_->steps) {
      sim_->After(step.at, [this, &step] {
        for (uint32_t i = 0; i < step.on.count; ++i) Take(step, step.on.first + i);
      });
    }
    sim_->RunFor(spec_->duration);
    sim_->OnSettling([this] { StopFutileRetries(); });
    sim_->HealAndSettle();
  }

 private:
  Node& NodeAt(uint32_t index) const { return sim_->node(index); }
  Node& NewestNode() const { return NodeAt(sim_->node_count() - 1); }
  bool IsBroker(uint32_t index) const { return index < brokers_.size(); }
  FleetClient ClientAt(uint32_t index) const { return clients_[index - brokers_.size()].value(); }
  hw::BoardNode& BoardAt(uint32_t index) const { return FleetFirmware(ClientAt(index)).board(); }
  Subject& SubjectAt(uint32_t index) const {
    if (IsBroker(index)) return brokers_[index].subject();
    return ClientAt(index).subject();
  }

  static Duration StartOf(const GroupSpec& group, uint32_t number) {
    return group.start + group.spread / group.nodes.count * (number - 1);
  }

  void AddBroker(const BrokerSpec& spec) {
    const FleetBroker broker =
        fleet_.AddBroker(spec.name, spec.settings,
                         spec.name == stand_in_.name ? *stand_in_.broker : AdapterOf(spec));
    brokers_.push_back(broker);
    Expect(spec.expect, broker);
    if (spec.link) sim_->network().SetLink(broker.node().host(), *spec.link);
  }

  void AddClient(const GroupSpec& group, uint32_t number) {
    const ClientAdapter adapter =
        NodeName(group, number) == stand_in_.name ? *stand_in_.client : AdapterOf(group, number);
    const bool commanded = adapter.capabilities.takes_commands;
    const Duration start = StartOf(group, number);
    ClientSettings settings = group.settings;
    settings.version = group.versions[(number - 1) % group.versions.size()];
    settings.start = !commanded && start == Duration::zero();
    settings.keep_received = false;
    settings.client_id = Expand(settings.client_id, group, number);
    for (std::optional<std::string>* text : {&settings.username, &settings.password}) {
      if (*text) *text = Expand(**text, group, number);
    }
    if (std::optional<AppMessage>& will = settings.will) {
      will->topic = Expand(will->topic, group, number);
      will->payload = Expand(will->payload, group, number);
    }
    const FleetClient client =
        fleet_.AddClient(NodeName(group, number), std::move(settings), adapter);
    clients_.emplace_back(client);
    if (group.firmware) ExpectOfBoard(*group.firmware, FleetFirmware(client));
    if (commanded) return AddWorkload(group, number, client);
    if (group.expect != ClientExpectations())
      ExpectOnTheWire(group.expect, WireOf(client.node().index()), fleet_);
    if (start != Duration::zero()) sim_->After(start, [client] { client.subject().Start(); });
  }

  WireClient& WireOf(uint32_t index) {
    return wires_.try_emplace(index, ClientAt(index)).first->second;
  }

  void ExpectDeliveries() {
    for (const GroupSpec& group : spec_->groups) {
      for (uint32_t i = group.nodes.first; i < group.nodes.first + group.nodes.count; ++i) {
        if (const auto& to = group.expect.in_order_at)
          ExpectDelivery(WireOf(i), WireOf(*to), Delivery::kInOrder, fleet_);
        if (const auto& to = group.expect.exactly_once_at)
          ExpectDelivery(WireOf(i), WireOf(*to), Delivery::kExactlyOnce, fleet_);
      }
    }
  }

  void ExpectOfBoard(const FirmwareSpec& spec, FleetFirmware board) {
    if (spec.prints_every) ExpectPrints(board, spec.prints, *spec.prints_every);
    if (spec.exactly_once_at) senders_[*spec.exactly_once_at].push_back(board);
  }

  void AddWorkload(const GroupSpec& group, uint32_t number, FleetClient client) {
    Expect(group, client, fleet_, late_subscriptions_);
    for (const auto& [filter, qos] : group.subscriptions) {
      client.Subscribe(Expand(filter, group, number), qos);
    }
    const Duration start = StartOf(group, number);
    sim_->After(start, [client] { client.Start(); });
    for (Publishing series : group.publishing) {
      series.topic = Expand(series.topic, group, number);
      series.delay += start;
      series.count = CountWithin(series, spec_->duration);
      client.Publish(std::move(series));
    }
  }

  void EnableFaults() {
    FaultOptions options = spec_->faults;
    for (const NodeRange& nodes : spec_->crash) {
      for (uint32_t i = 0; i < nodes.count; ++i)
        options.crash.emplace_back(NodeAt(nodes.first + i));
    }
    sim_->faults().Enable(std::move(options));
  }

  // No step is left to start a stopped broker. A client that retries it without a pause would keep
  // the network busy, and so the run going, for the whole of the settle limit.
  void StopFutileRetries() const {
    for (const GroupSpec& group : spec_->groups) {
      if (sim_->violation() || !group.settings.backoff.retry_at_once) continue;
      if (SubjectAt(sim_->network().Find(group.settings.host)->index()).started()) continue;
      for (uint32_t i = 0; i < group.nodes.count; ++i) ClientAt(group.nodes.first + i).Stop();
    }
  }

  void Take(const StepSpec& step, uint32_t index) const {
    switch (step.action) {
      case Action::kUpdate:
        return brokers_[index].Update(step.settings);
      case Action::kStop:
        return IsBroker(index) ? brokers_[index].Stop() : ClientAt(index).Stop();
      case Action::kStart:
        return IsBroker(index) ? brokers_[index].Start() : ClientAt(index).Start();
      case Action::kPublish: {
        const GroupSpec& group = GroupOf(*spec_, index);
        Publishing series = step.publishing;
        series.topic = Expand(series.topic, group, index - group.nodes.first + 1);
        return ClientAt(index).Publish(std::move(series));
      }
      default:
        return Strike(step, index);
    }
  }

  void Strike(const StepSpec& step, uint32_t index) const {
    Node& node = NodeAt(index);
    if (!sim_->BeginStep(node, kActionNames[static_cast<size_t>(step.action)])) return;
    Faults& faults = sim_->faults();
    switch (step.action) {
      case Action::kCrash:
        return faults.Crash(node, step.length);
      case Action::kPowerLoss:
        return faults.CutPower(node, step.length);
      case Action::kPartition:
        return step.from ? faults.Partition(node, NodeAt(*step.from), step.length, step.direction)
                         : faults.Partition(node, step.length, step.direction);
      case Action::kStall:
        return faults.Stall(node, step.length);
      case Action::kClockStep:
        return faults.StepClock(node, step.length);
      case Action::kWallClockStep:
        return faults.StepWallClock(node, step.length);
      case Action::kWatchdogReset:
        return BoardAt(index).ResetByWatchdog();
      case Action::kModemOutage:
      case Action::kLinkDrop:
        return BoardAt(index).LoseNetwork(step.length);
      case Action::kSignal:
        return SubjectAt(index).Signal(step.signal);
      case Action::kReset:
        return faults.Reset(node);
      default:
        return faults.MakeHalfOpen(node);
    }
  }

  Sim* sim_;
  std::shared_ptr<const Spec> spec_;
  StandIn stand_in_;
  Fleet fleet_;
  std::map<uint32_t, WireClient> wires_;  // By node, where an expectation needs one.
  LateSubscriptions late_subscriptions_{sim_->trace()};
  std::vector<FleetBroker> brokers_;
  std::vector<std::optional<FleetClient>> clients_;  // Empty for a node of a registered kind.
  std::map<uint32_t, std::vector<FleetFirmware>> senders_;  // By the client that expects them.
};

}  // namespace

void RunSpec(std::shared_ptr<const Spec> spec, Sim& sim, const StandIn& stand_in) {
  for (const std::string& rule : spec->waived) sim.Waive(rule);
  if (spec->swarm) return swarm::Run(sim, *spec->swarm);
  if (spec->event_loop) return event_loop::Run(sim, *spec->event_loop);
  sim.Make<Runner>(sim, std::move(spec), stand_in).Run();
}

}  // namespace dejanet::scenario
