#include "scenarios/rules.h"

#include <array>

#include "hw_models/cpu/failure.h"
#include "model/monitors/close_order_monitor.h"
#include "model/monitors/mqtt_monitor.h"
#include "model/monitors/timer_monitor.h"
#include "scenarios/event_loop/rules.h"
#include "sim/violation.h"

namespace dejanet {
namespace {

constexpr Rule kSimulatorRules[] = {
    {kSpinRule, "", "Code waits for something; it does not keep itself busy while no time passes."},
    {kNeverIdleRule, "", "Once faults have healed, the work left to do comes to an end."},
    {kCrashRule, "", "The code under test does not crash, abort or exit."},
    {kHangRule, "", "The code under test returns to the simulator."},
    {kLeakRule, "", "A run frees what it allocates. Checked under AddressSanitizer."},
    {kNondeterminismRule, "", "A seed gives the same run in every process."},
    {kFirmwareExitRule, "", "Firmware does not exit with a status other than 0."},
    {kGuestExitRule, "",
     "A guest broker does not exit, nor does a client with a status other than 0."},
};

constexpr auto kFirmwareRules = [] {
  std::array<Rule, hw::kFailureRules.size()> rules{};
  for (size_t i = 0; i < rules.size(); ++i) {
    rules[i] = {hw::kFailureRules[i].name, "", hw::kFailureRules[i].summary};
  }
  return rules;
}();

}  // namespace

std::vector<const Rule*> AllRules() {
  std::vector<const Rule*> rules;
  for (const auto family :
       {MqttMonitor::Rules(), TimerMonitor::Rules(), CloseOrderMonitor::Rules()}) {
    rules.insert(rules.end(), family.begin(), family.end());
  }
  rules.insert(rules.end(), event_loop::kRules.begin(), event_loop::kRules.end());
  for (const Rule& rule : kSimulatorRules) rules.push_back(&rule);
  for (const Rule& rule : kFirmwareRules) rules.push_back(&rule);
  return rules;
}

const Rule* FindRule(std::string_view name) {
  for (const Rule* rule : AllRules()) {
    if (rule->name == name) return rule;
  }
  return nullptr;
}

bool CanBeWaived(std::string_view name) {
  return name != kSpinRule && name != kCrashRule && name != kHangRule && name != kLeakRule &&
         name != kNondeterminismRule;
}

std::string DemandOf(std::string_view name) {
  const Rule* rule = FindRule(name);
  if (rule == nullptr) return "";
  return std::string(rule->summary) +
         (rule->statement.empty() ? "" : " [" + std::string(rule->statement) + "]");
}

}  // namespace dejanet
