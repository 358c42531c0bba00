#include "dejanet/scenarios/file/run_spec.h"

#include <functional>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "dejanet/scenarios/file/expectations.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/guests/fields.h"

namespace dejanet::scenario {
namespace {

class Runner {
 public:
  Runner(Sim& sim, std::shared_ptr<const Spec> spec)
      : sim_(&sim), spec_(std::move(spec)), fleet_(sim) {}

  void Run() {
    sim_->network().SetDefaultLink(spec_->link);
    // The wrap strikes as a node boots, and the other faults need the nodes to exist.
    sim_->faults().Enable({.tick_wrap = spec_->faults.tick_wrap});
    for (const BrokerSpec& broker : spec_->brokers) AddBroker(broker);
    for (const GroupSpec& group : spec_->groups) {
      for (uint32_t number = 1; number <= group.nodes.count; ++number) {
        if (group.registered) {
          sim_->AddNode(NodeName(group, number), group.registered(*sim_));
          members_.emplace_back();
        } else if (group.firmware) {
          AddBoard(group, *group.firmware, number);
        } else if (group.guest) {
          AddGuest(group, *group.guest, number);
        } else {
          AddClient(group, number);
        }
        if (group.link) sim_->network().SetLink(NodeAt(members_.size() - 1).host(), *group.link);
      }
    }
    for (const auto& [receiver, senders] : senders_) {
      ExpectExactlyOnce(fleet_, senders, ClientAt(receiver));
    }
    for (const NodeRange& nodes : spec_->bystanders) {
      for (uint32_t i = 0; i < nodes.count; ++i)
        fleet_.judge().AddBystander(NodeAt(nodes.first + i));
    }
    EnableFaults();
    for (const StepSpec& step : spec_->steps) {
      sim_->After(step.at, [this, &step] {
        for (uint32_t i = 0; i < step.on.count; ++i) Take(step, step.on.first + i);
      });
    }
    sim_->RunFor(spec_->duration);
    StopFutileRetries();
    sim_->HealAndSettle();
  }

 private:
  // Empty for a node of a registered kind.
  using Member = std::variant<std::monostate, FleetBroker, FleetClient, FleetFirmware,
                              std::reference_wrapper<Guest>>;

  Node& NodeAt(uint32_t index) const { return sim_->node(index); }
  Member MemberAt(uint32_t index) const { return members_[index]; }
  FleetClient ClientAt(uint32_t index) const { return std::get<FleetClient>(MemberAt(index)); }
  Guest& GuestAt(uint32_t index) const {
    return std::get<std::reference_wrapper<Guest>>(MemberAt(index));
  }
  hw::BoardNode& BoardAt(uint32_t index) const {
    return std::get<FleetFirmware>(MemberAt(index)).board();
  }

  static Duration StartOf(const GroupSpec& group, uint32_t number) {
    return group.start + group.spread / group.nodes.count * (number - 1);
  }

  void AddBoard(const GroupSpec& group, const FirmwareSpec& spec, uint32_t number) {
    const FleetFirmware board =
        fleet_.AddFirmware(NodeName(group, number), spec.image, spec.settings);
    members_.emplace_back(board);
    if (spec.prints_every) ExpectPrints(board, spec.prints, *spec.prints_every);
    if (spec.exactly_once_at) senders_[*spec.exactly_once_at].push_back(board);
    if (StartOf(group, number) == Duration::zero()) return;
    board.node().CutPower();
    sim_->After(StartOf(group, number), [this, board] { sim_->faults().Boot(board); });
  }

  void AddGuest(const GroupSpec& group, guests::ClientSpec spec, uint32_t number) {
    spec.program = guests::Fill(spec.program, {{"{number}", std::to_string(number)}});
    spec.host = group.settings.host;
    spec.port = group.settings.port;
    spec.start = StartOf(group, number);
    members_.emplace_back(guests::AddClient(*sim_, fleet_.judge(), NodeName(group, number), spec));
  }

  void AddBroker(const BrokerSpec& spec) {
    if (spec.guest) {
      members_.emplace_back(
          guests::AddBroker(*sim_, fleet_.judge(), spec.name, *spec.guest, spec.settings));
    } else {
      const FleetBroker broker = fleet_.AddBroker(spec.name, spec.settings);
      members_.emplace_back(broker);
      Expect(spec.expect, broker);
    }
    if (spec.link) sim_->network().SetLink(NodeAt(members_.size() - 1).host(), *spec.link);
  }

  void AddClient(const GroupSpec& group, uint32_t number) {
    ClientSettings settings = group.settings;
    settings.version = group.versions[(number - 1) % group.versions.size()];
    settings.start = settings.keep_received = false;
    if (std::optional<AppMessage>& will = settings.will) {
      will->topic = Expand(will->topic, group, number);
      will->payload = Expand(will->payload, group, number);
    }
    const FleetClient client = fleet_.AddClient(NodeName(group, number), std::move(settings));
    members_.emplace_back(client);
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
      const Member host = MemberAt(sim_->network().Find(group.settings.host)->index());
      const auto* broker = std::get_if<FleetBroker>(&host);
      if (broker == nullptr || broker->started()) continue;
      for (uint32_t i = 0; i < group.nodes.count; ++i) ClientAt(group.nodes.first + i).Stop();
    }
  }

  void Take(const StepSpec& step, uint32_t index) const {
    const Member member = MemberAt(index);
    if (std::holds_alternative<std::reference_wrapper<Guest>>(member)) return Strike(step, index);
    const auto* broker = std::get_if<FleetBroker>(&member);
    switch (step.action) {
      case Action::kUpdate:
        return broker->Update(step.settings);
      case Action::kStop:
        return broker != nullptr ? broker->Stop() : ClientAt(index).Stop();
      case Action::kStart:
        return broker != nullptr ? broker->Start() : ClientAt(index).Start();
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
        return BoardAt(index).LoseNetwork(step.length);
      case Action::kStop:
        return GuestAt(index).Stop();
      case Action::kStart:
        return GuestAt(index).Start();
      case Action::kSignal:
        return GuestAt(index).Signal(step.signal);
      case Action::kReset:
        return faults.Reset(node);
      default:
        return faults.MakeHalfOpen(node);
    }
  }

  Sim* sim_;
  std::shared_ptr<const Spec> spec_;
  Fleet fleet_;
  LateSubscriptions late_subscriptions_{sim_->trace()};
  std::vector<Member> members_;                             // By node.
  std::map<uint32_t, std::vector<FleetFirmware>> senders_;  // By the client that expects them.
};

}  // namespace

void RunSpec(std::shared_ptr<const Spec> spec, Sim& sim) {
  for (const std::string& rule : spec->waived) sim.Waive(rule);
  if (spec->swarm) return swarm::Run(sim, *spec->swarm);
  if (spec->event_loop) return event_loop::Run(sim, *spec->event_loop);
  sim.Make<Runner>(sim, std::move(spec)).Run();
}

}  // namespace dejanet::scenario
