#include "dejanet/scenarios/file/read_effects.h"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace dejanet::scenario {
namespace {

using config::Table;
using config::Value;

void Refuse(const Value& table, const char* key, const std::string& cause) {
  if (const Value* v = Table(table).Get(key)) v->Fail("it cannot take effect: " + cause);
}

void RefuseIfOn(const Value& table, std::initializer_list<const char*> keys, const char* cause) {
  for (const char* key : keys) {
    const Value* v = Table(table).Get(key);
    if (v != nullptr && v->AsBool()) Refuse(table, key, cause);
  }
}

// There is no telling what somebody else's code will open.
bool MayHaveADisk(const Spec& spec) {
  return std::ranges::any_of(spec.brokers,
                             [](const BrokerSpec& broker) {
                               return broker.guest || broker.settings.persistence;
                             }) ||
         std::ranges::any_of(spec.groups,
                             [](const GroupSpec& group) {
                               return group.guest || group.registered || group.settings.persistence;
                             }) ||
         std::ranges::any_of(spec.steps,
                             [](const StepSpec& step) { return step.settings.persistence; });
}

}  // namespace

void CheckFaultsTakeEffect(const Value& faults, const Spec& spec) {
  if (!MayHaveADisk(spec)) {
    RefuseIfOn(faults, {"disk", "slow_disk", "disk_errors", "disk_full", "torn_writes"},
               "no node has a disk; give one persistence = true");
  }
  if (std::ranges::none_of(spec.groups,
                           [](const auto& each) { return each.firmware.has_value(); })) {
    RefuseIfOn(faults,
               {"hardware", "torn_flash", "watchdog_resets", "uart_overruns", "interrupt_latency",
                "modem_outages"},
               "no node runs firmware");
  }
  if (std::ranges::none_of(spec.groups, [](const GroupSpec& each) {
        return each.firmware && AdapterOf(each, 1).capabilities.sends_frames;
      })) {
    RefuseIfOn(faults,
               {"packets", "frame_loss", "frame_repeats", "frame_reordering", "frame_delays",
                "link_drops", "lease_expiry"},
               R"(no board has adapter = "ethernet" or "slip")");
  }
  const FaultOptions& on = spec.faults;
  const bool any_lasts = on.partitions || on.clock_steps || on.stalls || on.disk_full ||
                         on.interrupt_latency || on.modem_outages || on.link_drops ||
                         !spec.crash.empty();
  if (any_lasts) return;
  Refuse(faults, "longest", "none of the enabled faults has a length");
  if (!on.resets && !on.half_open && !on.watchdog_resets)
    Refuse(faults, "every", "none of the enabled faults comes at intervals");
}

void CheckGroupTakesEffect(const Value& table, const GroupSpec& group) {
  if (!group.numbered && group.spread != Duration::zero())
    Refuse(table, "spread", R"(there is only one client; add a "count")");
  if (std::ranges::count(group.versions, Version::k5) == 0) {
    Refuse(table, "session_expiry", "MQTT 3.1.1 has no such thing");
    if (const Value* will = Table(table).Get("will"))
      Refuse(*will, "delay", "MQTT 3.1.1 has no such thing");
  }
  const bool own = !group.guest && !group.firmware;
  if (own && group.expect.min_received.value_or(0) > 0 && group.subscriptions.empty()) {
    Table(table).Get("expect")->Fail(
        R"("min_received" cannot be met: the client subscribes to nothing)");
  }
}

void CheckStepTakesEffect(const Value& table, const StepSpec& step, bool on_guest) {
  if (step.action == Action::kClockStep && on_guest && step.length < Duration::zero())
    Refuse(table, "by", "a guest's monotonic clock never steps back");
  if (step.on.count == 1 && step.from == step.on.first)
    Refuse(table, "from", "a node cannot be cut off from itself");
}

}  // namespace dejanet::scenario
