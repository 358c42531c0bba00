#include "dejanet/scenarios/file/read_search.h"

#include <chrono>

#include "dejanet/harness/registry.h"
#include "dejanet/scenarios/file/read_broker.h"
#include "dejanet/scenarios/file/read_firmware.h"
#include "dejanet/scenarios/file/read_guest.h"
#include "dejanet/sim/violation.h"

namespace dejanet::scenario {
namespace {

constexpr uint64_t kMostClients = 64;
constexpr uint64_t kMostSteps = 10'000;
constexpr uint64_t kLongestStamp = 16;  // A payload before it is padded.

// False for those that end a run whether or not it is judged by them.
bool CanBeWaived(std::string_view rule) {
  return rule != kSpinRule && rule != kCrashRule && rule != kHangRule && rule != kLeakRule &&
         rule != kNondeterminismRule;
}

Abilities ReadClientAbilities(Table& table, const Spec& spec) {
  Abilities abilities;
  if (const Value* v = table.Get("version")) abilities.only_version = ReadOnlyVersion(*v);
  if (const Value* v = table.Get("max_qos"))
    abilities.max_qos = static_cast<Qos>(v->AsNumber(0, 2));
  if (const Value* v = table.Get("max_payload_size")) {
    abilities.max_payload_size = v->AsSize(kLongestStamp, UINT32_MAX);
  }
  if (const Value* v = table.Get("takes_commands")) abilities.takes_commands = v->AsBool();
  const MqttTransport of_broker = spec.swarm->websocket ? MqttTransport::kWs : MqttTransport::kTcp;
  abilities.transport = of_broker;
  if (const Value* v = table.Get("transport")) {
    abilities.transport = ReadTransport(*v);
    if (!spec.brokers.empty() && abilities.transport != of_broker)
      v->Fail("the broker has another");
  }
  return abilities;
}

}  // namespace

swarm::Options ReadSwarm(const Value& value) {
  Table table(value);
  swarm::Options options;
  if (const Value* v = table.Get("clients")) options.most_clients = v->AsNumber(1, kMostClients);
  if (const Value* v = table.Get("steps")) options.most_steps = v->AsNumber(1, kMostSteps);
  if (const Value* v = table.Get("seed_limit"))
    options.real_time_limit = v->AsDuration(std::chrono::milliseconds(1));
  Words features;
  for (const swarm::FeatureInfo& each : swarm::kFeatures) features.emplace_back(each.name.text());
  for (const Value* v : table.GetList("without")) {
    options.without.Add(static_cast<swarm::Feature>(v->AsOneOf(features)));
  }
  table.Finish();
  return options;
}

void ReadSwarmClient(const Value& value, const Loaders& load, Spec& spec) {
  swarm::Options& options = spec.swarm.value();
  if (!options.client.capabilities.takes_commands) value.Fail("the swarm searches one client");
  if (value.key().starts_with("client-")) value.Fail("the swarm's other clients have such names");
  options.client_name = value.key();
  Table table(value);
  if (const Value* v = table.Get("host")) {
    if (!spec.brokers.empty()) v->Fail("the broker has a name already");
    options.broker_name = v->AsString();
    if (options.broker_name.empty()) v->Fail("expected the name that the client connects to");
  }
  if (options.broker_name == options.client_name) value.Fail("the broker has this name");
  if (LiveBrokerOf(spec) != nullptr) value.Fail("a live broker cannot face a client of your own");
  options.abilities = ReadClientAbilities(table, spec);
  options.client_login = ReadLogin(table);
  if (const Value* firmware = table.Get("firmware")) {
    GroupSpec group{.settings = {.host = options.broker_name, .port = swarm::kFirstPort}};
    const bool has_settle = Table(value).Get("settle") != nullptr;
    ReadFirmware(*firmware, table, load.firmware, group);
    if (const Value* v = table.Get("expect")) v->Fail("a general search has no expectations");
    if (!has_settle) group.firmware->settings.settle = kLongestWindDown;
    options.client = AdapterOf(group, 1);
  } else if (const Value* command = table.Get("command")) {
    spec.swarm_client = ReadGuestClient(*command, table, load.guest);
    if (Table(value).Get("settle") == nullptr) spec.swarm_client->settle = std::chrono::seconds(1);
    if (const Value* v = table.Get("expect")) {
      Table expect(*v);
      ReadGuestExpectations(expect, *spec.swarm_client);
      expect.Finish();
    }
    options.client = guests::Client(*spec.swarm_client);
  } else {
    value.Fail(R"(the client of a search needs a "command" or a "firmware")");
  }
  table.Finish();
}

event_loop::Options ReadEventLoop(const Value& value) {
  Table table(value);
  event_loop::Options options;
  if (const Value* v = table.Get("steps")) options.most_steps = v->AsNumber(1, kMostSteps);
  table.Finish();
  return options;
}

Words ReadWaivers(const std::vector<const Value*>& values) {
  Words rules;
  for (const Rule& rule : Registered().rules) rules.emplace_back(rule.name);
  Words waived;
  for (const Value* value : values) {
    const std::string& rule = waived.emplace_back(rules[value->AsOneOf(rules)]);
    if (!CanBeWaived(rule)) value->Fail("no run can go on after " + Quote(rule));
  }
  return waived;
}

}  // namespace dejanet::scenario
