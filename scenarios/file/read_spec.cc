#include "dejanet/scenarios/file/read_spec.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/file/read_broker.h"
#include "dejanet/scenarios/file/read_effects.h"
#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/scenarios/file/read_search.h"
#include "dejanet/scenarios/fleet.h"

namespace dejanet::scenario {
namespace {

constexpr size_t kLongestName = 64;
constexpr uint64_t kMostGuests = 1000;     // Each is a process or two.
constexpr uint64_t kMostAtOnce = 100'000;  // Messages from one client at one instant.

bool IsName(const std::string& name) {
  return !name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || !absl::ascii_isascii(c);
  });
}

// A simulated host has one address, and clients need to know the port.
void CheckPorts(const Value& where, const mqtt::BrokerSettings& settings) {
  std::set<uint16_t> ports;
  for (const mqtt::ListenerSettings& listener : settings.listeners) {
    if (listener.port == 0 || !ports.insert(listener.port).second) {
      where.Fail(
          absl::StrCat("each simulated listener needs a port of its own, not ", listener.port));
    }
  }
}

void ReadTransports(const Value& value, std::vector<mqtt::ListenerSettings>& listeners) {
  const std::vector<const Value*> names = value.AsList();
  if (names.size() != 1 && names.size() != listeners.size()) {
    return value.Fail(absl::StrCat("expected one for all listeners, or a list of ",
                                   listeners.size(), ", one for each"));
  }
  for (size_t i = 0; i < listeners.size(); ++i) {
    listeners[i] = Over(ReadTransport(*names[i % names.size()]), listeners[i]);
  }
}

class SpecReader {
 public:
  SpecReader(const Document& document, const Loaders& load)
      : document_(&document), load_(&load), probe_(load.probe, "the probe") {}

  Spec Read() && {
    Table root(document_->root());
    spec_.waived = ReadWaivers(root.GetList("waive"));
    if (const Value* v = root.Get("swarm")) {
      spec_.swarm = ReadSwarm(*v);
      for (const Value* broker : NamedTables(root.Get("broker"))) ReadSwarmBroker(*broker);
      JoinBrokers();
      GiveBrokersToSwarm();
      for (const Value* client : NamedTables(root.Get("clients"))) {
        AddNodes(*client, 1, /*numbered=*/false);
        ReadSwarmClient(*client, *load_, spec_);
      }
    } else if (const Value* loop = root.Get("event_loop")) {
      spec_.event_loop = ReadEventLoop(*loop);
    }
    if (spec_.swarm || spec_.event_loop) {
      for (const Value* v : root.unread())
        v->Fail(
            R"(a general search draws its own world: only "waive", and for [swarm] brokers and a client of your own, may stand beside it)");
      return std::move(spec_);
    }
    if (const Value* v = root.Get("duration")) spec_.duration = v->AsDuration();
    if (const Value* v = root.Get("date")) spec_.date = v->AsDate();
    if (const Value* v = root.Get("link")) spec_.link = ReadLink(*v, {});
    const Value* brokers = root.Get("broker");
    const Value* groups = root.Get("clients");
    std::vector<std::pair<const NodeKind*, const Value*>> others;
    for (const NodeKind& kind : Registered().node_kinds) {
      for (const Value* table : NamedTables(root.Get(kind.table)))
        others.emplace_back(&kind, table);
    }
    const Value* faults = root.Get("faults");
    const std::vector<const Value*> steps = root.GetList("step");
    root.Finish();

    for (const Value* broker : NamedTables(brokers)) ReadBroker(*broker);
    JoinBrokers();
    const bool needs_broker = others.empty() || groups != nullptr;
    if (needs_broker && spec_.brokers.empty())
      document_->root().Fail("a scenario needs a [broker.NAME] table");
    for (const Value* group : NamedTables(groups)) {
      if (ok()) ReadGroup(*group);
    }
    for (const auto& [kind, table] : others) {
      if (ok()) ReadRegisteredGroup(*kind, *table);
    }
    CheckNamesDiffer();
    if (ok()) FindReceivers();
    if (ok() && faults != nullptr) ReadFaults(*faults);
    if (ok()) ReadSteps(steps);
    if (checks_effects() && faults != nullptr) CheckFaultsTakeEffect(*faults, spec_);
    return std::move(spec_);
  }

 private:
  struct Named {
    NodeRange nodes;
    bool numbered = false;
    const Value* table = nullptr;
  };

  // Null where a group lacks the key.
  struct Receivers {
    size_t group;
    const Value* in_order;
    const Value* exactly_once;
  };

  bool ok() const { return document_->status().ok(); }
  bool checks_effects() const { return ok() && !load_->recorded; }

  static std::vector<const Value*> NamedTables(const Value* parent) {
    if (parent == nullptr) return {};
    const auto fail = [parent](const Value& where) {
      where.Fail(absl::StrCat("each needs a name of its own: write [", parent->key(), ".NAME]"));
    };
    if (parent->type() != Value::Type::kTable) fail(*parent);
    std::vector<const Value*> tables = parent->AsEntries();
    for (const Value* table : tables) {
      if (table->type() != Value::Type::kTable) fail(*parent);
    }
    return tables;
  }

  NodeRange AddNodes(const Value& table, uint32_t count, bool numbered) {
    const NodeRange nodes{node_count_, count};
    node_count_ += count;
    if (node_count_ > kMostNodes) {
      table.Fail(absl::StrCat(node_count_, " nodes are over the limit of ", kMostNodes));
    }
    if (!IsName(table.key())) table.Fail("a name is 1 to 64 bytes of letters, digits, _ and -");
    if (!names_.emplace(table.key(), Named{nodes, numbered, &table}).second) {
      const bool is_broker = names_[table.key()].nodes.first < spec_.brokers.size();
      table.Fail(is_broker ? "a broker already has this name"
                           : "another node already has this name");
    }
    return nodes;
  }

  // The node that "group-7" names.
  std::optional<NodeRange> FindMember(const std::string& name) const {
    const size_t dash = name.rfind('-');
    if (dash == std::string::npos) return std::nullopt;
    const auto group = names_.find(name.substr(0, dash));
    const std::string digits = name.substr(dash + 1);
    uint32_t number = 0;
    if (group == names_.end() || !group->second.numbered || !absl::SimpleAtoi(digits, &number) ||
        absl::StrCat(number) != digits || number < 1 || number > group->second.nodes.count) {
      return std::nullopt;
    }
    return NodeRange{group->second.nodes.first + number - 1, 1};
  }

  void CheckNamesDiffer() const {
    for (const auto& [name, named] : names_) {
      if (FindMember(name)) named.table->Fail("a client of a numbered group already has this name");
    }
  }

  NodeRange ReadNodes(const Value& value) const {
    const std::string name = value.AsString();
    if (const auto found = names_.find(name); found != names_.end()) return found->second.nodes;
    if (const std::optional<NodeRange> member = FindMember(name)) return *member;
    Words valid;
    for (const auto& [other, named] : names_) {
      valid.push_back(other);
      if (named.numbered) valid.push_back(absl::StrCat(other, "-", named.nodes.count));
    }
    value.Fail("no node or group is named " + Quote(name) + Suggest(name, valid));
    return {0, 1};
  }

  void CountActions(const Value& where, uint64_t each, uint64_t nodes) {
    actions_ += std::min(each, kMostActions + 1) * nodes;
    if (actions_ <= kMostActions) return;
    where.Fail(absl::StrCat("the run would be over the limit of ", kMostActions,
                            " messages and faults: this asks for ", each, " times ", nodes));
  }

  void CountMessages(const Value& where, const Publishing& series, Duration start, uint32_t nodes) {
    const uint64_t each = CountWithin(series, spec_.duration - start);
    if (each == 0) {
      where.Fail("the first message is due after the run's duration, " +
                 DurationText(spec_.duration));
    } else if (series.every == Duration::zero() && each > kMostAtOnce) {
      where.Fail(absl::StrCat(each, " messages at once are over the limit of ", kMostAtOnce));
    }
    CountActions(where, each, nodes);
  }

  void ReadBystander(Table& table, NodeRange nodes) {
    const Value* v = table.Get("bystander");
    if (v != nullptr && v->AsBool()) spec_.bystanders.push_back(nodes);
  }

  void ReadSwarmBroker(const Value& value) {
    constexpr Duration kUsualSeedLimit = std::chrono::minutes(2);
    swarm::Options& options = spec_.swarm.value();
    if (options.real_time_limit == kForever) options.real_time_limit = kUsualSeedLimit;
    if (value.key().starts_with("client-")) value.Fail("the swarm's clients have such names");
    Table table(value);
    BrokerSpec& broker = AddBroker(value, table);
    AddNodes(value, 1, /*numbered=*/false);
    if (spec_.brokers.size() == 1) {
      if (const Value* found = Table(probe_.root()).Get("abilities")) {
        Table probed(*found);
        ReadAbilities(probed, broker.abilities);
        for (const Value* v : probed.GetList("own_topics"))
          broker.abilities.own_topics.push_back(v->AsString());
      }
      ReadAbilities(table, broker.abilities);
    }
    if (const Value* address = table.Get("address")) {
      ReadLiveBroker(*address, table, load_->allow_remote, broker);
      const Value* rough = table.Get("rough");
      if (!(rough != nullptr ? rough->AsBool() : broker.live.value().address.is_loopback())) {
        options.without.Add(swarm::kRough);
      }
    } else if (const Value* command = table.Require("command")) {
      broker.guest = ReadGuestBroker(*command, table, load_->guest);
      std::vector<std::string>& own_topics = broker.guest->promise.own_topics;
      if (own_topics.empty()) own_topics = broker.abilities.own_topics;
      broker.abilities.own_topics = own_topics;
      broker.abilities.login = ReadLogin(table);
      if (const Value* v = table.Get("transport"))
        options.websocket = v->AsOneOf({"tcp", "ws"}) == 1;
      if (options.websocket) broker.settings.listeners = {Over(MqttTransport::kWs)};
    }
    if (spec_.brokers.size() > 1 && (broker.live || spec_.brokers.front().live)) {
      value.Fail("a live broker must be the only one");
    }
    table.Finish();
  }

  void GiveBrokersToSwarm() {
    swarm::Options& options = spec_.swarm.value();
    if (spec_.brokers.empty()) return;
    const BrokerSpec& first = spec_.brokers.front();
    options.broker = AdapterOf(first);
    options.broker_name = first.name;
    options.broker_abilities = first.abilities;
    options.joined_brokers = spec_.joined_brokers;
    for (size_t i = 1; i < spec_.brokers.size(); ++i) {
      options.other_brokers.emplace_back(spec_.brokers[i].name, AdapterOf(spec_.brokers[i]));
    }
  }

  BrokerSpec& AddBroker(const Value& value, Table& table) {
    part_of_[value.key()] = table.Get("part_of");
    return spec_.brokers.emplace_back(BrokerSpec{value.key()});
  }

  // A broker that has the key is joined as it says, and not as the probe found.
  void JoinBrokers() {
    Words names;
    for (const BrokerSpec& broker : spec_.brokers) names.push_back(broker.name);
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const Value* pair : Table(probe_.root()).GetList("joined")) {
      const std::vector<const Value*> both = pair->AsList();
      if (both.size() != 2 || names.empty()) continue;
      const std::string& one = names[both[0]->AsOneOf(names)];
      const std::string& other = names[both[1]->AsOneOf(names)];
      if (part_of_[one] == nullptr && part_of_[other] == nullptr) pairs.emplace_back(one, other);
    }
    for (const auto& [name, value] : part_of_) {
      if (value == nullptr || value->AsText() == "false") continue;
      pairs.emplace_back(name, names[value->AsOneOf(names)]);
    }
    spec_.joined_brokers = JoinedBrokers(spec_.brokers, pairs);
  }

  void ReadBroker(const Value& value) {
    Table table(value);
    BrokerSpec& broker = AddBroker(value, table);
    broker.abilities.login = ReadLogin(table);
    if (const Value* v = Table(value).Get("address"))
      v->Fail("a live broker needs [swarm] beside it");
    ReadBystander(table, AddNodes(value, 1, /*numbered=*/false));
    if (const Value* v = table.Get("config")) {
      const absl::StatusOr<mqtt::BrokerSettings> settings = load_->config(v->AsString());
      if (settings.ok()) broker.settings = *settings;
      if (!settings.ok()) v->Fail(std::string(settings.status().message()));
    }
    if (const Value* v = table.Get("link")) broker.link = ReadLink(*v, spec_.link);
    if (const Value* command = table.Get("command")) {
      broker.guest = ReadGuestBroker(*command, table, load_->guest);
    } else if (const Value* v = table.Get("expect")) {
      broker.expect = ReadBrokerExpectations(*v);
    }
    const Value* transports = table.Get("transport");
    ReadBrokerOptions(table, broker.settings);
    if (transports != nullptr && ok()) ReadTransports(*transports, broker.settings.listeners);
    CheckPorts(value, broker.settings);
  }

  void ReadAddress(Table& table, ClientSettings& settings) const {
    Words choices;
    for (const BrokerSpec& broker : spec_.brokers) choices.push_back(broker.name);
    const Value* name = table.Get("broker");
    const BrokerSpec& broker = spec_.brokers[name == nullptr ? 0 : name->AsOneOf(choices)];
    settings.host = broker.name;
    swarm::Login login = ReadLogin(table);
    if (!login.username) login = broker.abilities.login;
    settings.username = login.username;
    settings.password = login.password;
    if (const Value* port = table.Get("port")) {
      settings.port = port->AsNumber(1, UINT16_MAX);
      const auto& listeners = broker.settings.listeners;
      if (std::ranges::count(listeners, settings.port, &mqtt::ListenerSettings::port) == 0) {
        port->Fail(absl::StrCat(broker.name, " has no listener on port ", settings.port));
      }
    }
    const Value* transport = table.Get("transport");
    if (transport != nullptr) settings.transport = ReadTransport(*transport);
    if (transport != nullptr &&
        std::ranges::none_of(broker.settings.listeners, [&](const auto& listener) {
          return TransportOf(listener) == settings.transport &&
                 (settings.port == 0 || settings.port == listener.port);
        })) {
      transport->Fail(absl::StrCat(broker.name, " has no ", transport->AsText(), " listener",
                                   settings.port == 0 ? "" : " on that port"));
    }
    ChooseListener(settings, mqtt::ListenersOf(broker.settings));
  }

  GroupSpec& AddGroup(const Value& value, Table& table) {
    GroupSpec& group = spec_.groups.emplace_back();
    group.name = value.key();
    const Value* count = table.Get("count");
    group.numbered = count != nullptr;
    group.nodes =
        AddNodes(value, group.numbered ? count->AsNumber(1, kMostNodes) : 1, group.numbered);
    return group;
  }

  void ReadRegisteredGroup(const NodeKind& kind, const Value& value) {
    Table table(value);
    GroupSpec& group = AddGroup(value, table);
    if (const Value* v = table.Get("link")) group.link = ReadLink(*v, spec_.link);
    group.registered = kind.read(table);
    table.Finish();
  }

  void ReadGroup(const Value& value) {
    Table table(value);
    GroupSpec& group = AddGroup(value, table);
    ReadAddress(table, group.settings);
    const Value* firmware = table.Get("firmware");
    const Value* command = firmware == nullptr ? table.Get("command") : nullptr;
    const bool own = firmware == nullptr && command == nullptr;
    if (command != nullptr) group.guest = ReadGuestClient(*command, table, load_->guest);
    if (own) ReadClientSettings(table, group);
    if (const Value* v = table.Get("start")) group.start = ReadMoment(*v, spec_.duration);
    if (const Value* v = table.Get("spread")) {
      group.spread = v->AsDuration();
      if (group.start + group.spread > spec_.duration) {
        v->Fail("clients would start after the run's duration, " + DurationText(spec_.duration));
      }
    }
    if (const Value* v = table.Get("link")) group.link = ReadLink(*v, spec_.link);
    if (firmware != nullptr) ReadFirmware(*firmware, table, load_->firmware, group);
    if (group.guest && (guests_ += group.nodes.count) > kMostGuests) {
      value.Fail(absl::StrCat(guests_, " guests are over the limit of ", kMostGuests));
    }
    if (own) ReadWorkload(table, group);
    if (const Value* v = table.Get("expect")) ReadExpectations(*v, group);
    ReadBystander(table, group.nodes);
    table.Finish();
    if (checks_effects()) CheckGroupTakesEffect(value, group);
  }

  void ReadWorkload(Table& table, GroupSpec& group) {
    for (const Value* v : table.GetList("subscribe")) {
      group.subscriptions.push_back(ReadSubscription(*v, group));
    }
    for (const Value* v : table.GetList("publish")) {
      group.publishing.push_back(ReadSeries(*v, group));
      CountMessages(*v, group.publishing.back(), group.start, group.nodes.count);
    }
  }

  void ReadExpectations(const Value& value, GroupSpec& group) {
    Table table(value);
    ReadClientExpectations(table, spec_.duration, group.expect);
    expected_receivers_.push_back(
        {spec_.groups.size() - 1, table.Get("in_order_at"), table.Get("exactly_once_at")});
    if (group.guest) {
      ReadGuestExpectations(table, *group.guest);
    } else if (group.firmware) {
      ReadFirmwareExpectations(table, *group.firmware);
    } else if (const Value* v = table.Get("max_dropped")) {
      group.expect.max_dropped = v->AsNumber(0, INT64_MAX);
    }
    table.Finish();
  }

  std::optional<uint32_t> ReadReceiver(const Value* value) const {
    if (value == nullptr) return std::nullopt;
    const NodeRange nodes = ReadNodes(*value);
    if (nodes.count != 1 || nodes.first < spec_.brokers.size() || IsRegistered(nodes.first)) {
      value->Fail("expected one client");
    }
    return nodes.first;
  }

  bool IsBoard(uint32_t node) const {
    return node >= spec_.brokers.size() && GroupOf(spec_, node).firmware.has_value();
  }

  bool IsRegistered(uint32_t node) const {
    return node >= spec_.brokers.size() && GroupOf(spec_, node).registered != nullptr;
  }

  bool IsGuest(uint32_t node) const {
    return node < spec_.brokers.size() ? spec_.brokers[node].guest.has_value()
                                       : GroupOf(spec_, node).guest.has_value();
  }

  void FindReceivers() {
    for (const auto& [group, in_order, exactly_once] : expected_receivers_) {
      spec_.groups[group].expect.in_order_at = ReadReceiver(in_order);
      // A board's console tells what it meant to send, which is more than the wire does.
      if (std::optional<FirmwareSpec>& firmware = spec_.groups[group].firmware) {
        firmware->exactly_once_at = ReadReceiverOfStamps(exactly_once);
      } else {
        spec_.groups[group].expect.exactly_once_at = ReadReceiver(exactly_once);
      }
    }
  }

  std::optional<uint32_t> ReadReceiverOfStamps(const Value* value) const {
    if (value == nullptr) return std::nullopt;
    const NodeRange nodes = ReadNodes(*value);
    if (nodes.count != 1 || nodes.first < spec_.brokers.size() || IsBoard(nodes.first) ||
        IsGuest(nodes.first) || IsRegistered(nodes.first)) {
      value->Fail("expected one client that is not firmware or a guest");
    }
    return nodes.first;
  }

  bool CheckSuitsNode(const Value& on, const StepSpec& step) const {
    const auto check = [&](const auto& adapter) {
      const bool allowed = Allows(adapter.capabilities, step.action);
      if (!allowed) on.Fail(std::string("that cannot be done to ") + adapter.kind);
      return allowed;
    };
    const uint32_t node = step.on.first;
    if (node < spec_.brokers.size()) return check(AdapterOf(spec_.brokers[node]));
    if (!IsRegistered(node)) return check(AdapterOf(GroupOf(spec_, node), 1));
    if (Allows({}, step.action)) return true;
    on.Fail("only a fault can be done to that node");
    return false;
  }

  void ReadFaults(const Value& value) {
    Table table(value);
    spec_.faults = ReadFaultOptions(table);
    if (const Value* v = table.Get("start")) spec_.faults_start = ReadMoment(*v, spec_.duration);
    for (const Value* v : table.GetList("crash")) spec_.crash.push_back(ReadNodes(*v));
    table.Finish();
    CountActions(value, spec_.duration / spec_.faults.every, 1);
  }

  // In order of time, since each update builds on those before it.
  void ReadSteps(const std::vector<const Value*>& values) {
    std::multimap<Duration, const Value*> by_time;
    for (const Value* value : values) {
      const Value* at = Table(*value).Get("at");
      by_time.emplace(at == nullptr ? Duration() : ReadMoment(*at, spec_.duration), value);
    }
    for (const BrokerSpec& broker : spec_.brokers) updated_.push_back(broker.settings);
    for (const auto& [at, value] : by_time) {
      if (ok()) spec_.steps.push_back(ReadStep(*value, at));
    }
  }

  StepSpec ReadStep(const Value& value, Duration at) {
    Table table(value);
    StepSpec step{.at = at};
    const Value* time = table.Require("at");
    const Value* action = table.Require("do");
    const Value* on = table.Require("on");
    if (time == nullptr || action == nullptr || on == nullptr) {
      value.Fail(
          R"(each needs "at", "do" and "on", such as at = "10s", do = "reset", on = "NAME")");
      return step;
    }
    Words actions;
    for (const Name& name : kActionNames) actions.emplace_back(name.text());
    step.action = static_cast<Action>(action->AsOneOf(actions));
    step.on = ReadNodes(*on);
    if (!CheckSuitsNode(*on, step)) return step;
    if (step.action == Action::kUpdate) {
      ReadUpdate(value, table, step);
      return step;
    }
    if (step.action != Action::kPublish) {
      ReadFaultStep(table, step);
    } else {
      step.publishing = ReadMessage(table, GroupOf(spec_, step.on.first));
      CountMessages(value, step.publishing, at, step.on.count);
    }
    table.Finish();
    if (checks_effects()) CheckStepTakesEffect(value, step, IsGuest(step.on.first));
    return step;
  }

  void ReadUpdate(const Value& value, const Table& table, StepSpec& step) {
    if (table.unread().empty()) value.Fail(R"(an update needs a setting: max_conn_rate = "5/s")");
    ReadBrokerOptions(table, updated_[step.on.first]);
    step.settings = updated_[step.on.first];
    CheckPorts(value, step.settings);
  }

  void ReadFaultStep(Table& table, StepSpec& step) {
    using enum Action;
    const Action action = step.action;
    if (action == kCrash || action == kPowerLoss || action == kStall || action == kPartition ||
        action == kModemOutage || action == kLinkDrop) {
      if (const Value* v = table.Require("for")) step.length = v->AsDuration();
    } else if (action == kClockStep || action == kWallClockStep) {
      if (const Value* v = table.Require("by")) step.length = v->AsDuration(-kForever);
    }
    if (const Value* v = action == kSignal ? table.Require("signal") : nullptr) {
      constexpr std::array kSignals = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM, SIGKILL};
      step.signal = kSignals[v->AsOneOf({"HUP", "INT", "QUIT", "USR1", "USR2", "TERM", "KILL"})];
    }
    if (action != kPartition) return;
    if (const Value* v = table.Get("from")) {
      const NodeRange other = ReadNodes(*v);
      if (other.count != 1) v->Fail(R"(expected one node; put the group in "on")");
      step.from = other.first;
    }
    if (const Value* v = table.Get("direction")) {
      step.direction = static_cast<Faults::Direction>(v->AsOneOf({"both", "inbound", "outbound"}));
    }
  }

  const Document* document_;
  const Loaders* load_;
  Document probe_;
  std::map<std::string, const Value*> part_of_;  // By broker. Null if it lacks the key.
  std::vector<Receivers> expected_receivers_;
  Spec spec_;
  std::map<std::string, Named> names_;
  std::vector<mqtt::BrokerSettings> updated_;  // By broker, after the steps read so far.
  uint32_t node_count_ = 0;
  uint64_t guests_ = 0;
  uint64_t actions_ = 0;
};

}  // namespace

absl::StatusOr<Spec> ReadSpec(const std::string& text, const std::string& name,
                              const Loaders& load) {
  Document document(text, name);  // NOLINT(misc-const-correctness): its values record mistakes.
  Spec spec = SpecReader(document, load).Read();
  if (!document.status().ok()) return document.status();
  return spec;
}

}  // namespace dejanet::scenario
