#include "dejanet/scenarios/file/read_search.h"

#include "dejanet/harness/registry.h"
#include "dejanet/sim/violation.h"

namespace dejanet::scenario {
namespace {

constexpr uint64_t kMostClients = 64;
constexpr uint64_t kMostSteps = 10'000;

// False for those that end a run whether or not it is judged by them.
bool CanBeWaived(std::string_view rule) {
  return rule != kSpinRule && rule != kCrashRule && rule != kHangRule && rule != kLeakRule &&
         rule != kNondeterminismRule;
}

}  // namespace

swarm::Options ReadSwarm(const Value& value) {
  Table table(value);
  swarm::Options options;
  if (const Value* v = table.Get("clients")) options.most_clients = v->AsNumber(1, kMostClients);
  if (const Value* v = table.Get("steps")) options.most_steps = v->AsNumber(1, kMostSteps);
  Words features;
  for (const swarm::FeatureInfo& each : swarm::kFeatures) features.emplace_back(each.name.text());
  for (const Value* v : table.GetList("without")) {
    options.without.Add(static_cast<swarm::Feature>(v->AsOneOf(features)));
  }
  table.Finish();
  return options;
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
