#include "dejanet/testing/c/dejanet_test.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/swarm/swarm.h"
#include "dejanet/sim/task.h"
#include "dejanet/testing/dejanet_test.h"

namespace {

using namespace dejanet;  // NOLINT(google-build-using-namespace)

struct Run {
  Sim* sim;
  Fleet fleet{*sim};
  std::vector<std::reference_wrapper<Node>> nodes_in_c;
};

Run* current_run = nullptr;

Run& TheRun() {
  const bool called_from_a_test = current_run != nullptr;
  DEJANET_CHECK(called_from_a_test);
  return *current_run;
}

Node::BootFunction BootOf(void (*main)()) {
  return [main](Node& node) { Spawn(node, [main](Task& /*task*/) { main(); }); };
}

// Null for a crash, and for what follows from one.
bool FaultOptions::* OptionOf(Fault fault) {
  using enum Fault;
  using Options = FaultOptions;
  static const std::map<Fault, bool Options::*> kOptions = {
      {kDelay, &Options::delays},          {kSplit, &Options::splits},
      {kShortWrite, &Options::splits},     {kLoss, &Options::loss},
      {kRefusal, &Options::refusals},      {kLookupFailure, &Options::lookup_failures},
      {kReset, &Options::resets},          {kHalfOpen, &Options::half_open},
      {kPartition, &Options::partitions},  {kOneWayPartition, &Options::partitions},
      {kDrift, &Options::drift},           {kTickWrap, &Options::tick_wrap},
      {kClockStep, &Options::clock_steps}, {kWallClockStep, &Options::clock_steps},
      {kStall, &Options::stalls},          {kTornWrite, &Options::torn_writes},
      {kSlowSync, &Options::slow_disk},    {kDiskError, &Options::disk_errors},
      {kDiskFull, &Options::disk_full}};
  const auto found = kOptions.find(fault);
  return found != kOptions.end() ? found->second : nullptr;
}

}  // namespace

void dejanet_register_test(const char* suite, const char* name, const char* file, int line,
                           void (*body)()) {
  internal::RegisterSeededTest(suite, name, file, line, [body](Sim& sim) {
    Run run{&sim};
    current_run = &run;
    body();
    current_run = nullptr;
  });
}

void dejanet_expect(int holds, const char* condition, const char* file, int line) {
  if (holds == 0) ADD_FAILURE_AT(file, line) << "Expected: " << condition;
}

void dejanet_search_client(void (*main)(), uint32_t limits) {
  swarm::Options options{
      .client = TaskClient(BootOf(main), {.reports_application_events = false,
                                          .resends = (limits & DEJANET_NO_RESENDS) == 0})};
  if ((limits & DEJANET_ONLY_MQTT_311) != 0) options.abilities.only_version = Version::k311;
  if ((limits & DEJANET_ONLY_MQTT_5) != 0) options.abilities.only_version = Version::k5;
  if ((limits & DEJANET_NO_QOS_2) != 0) options.abilities.max_qos = Qos::kAtLeastOnce;
  if ((limits & DEJANET_ONLY_QOS_0) != 0) options.abilities.max_qos = Qos::kAtMostOnce;
  if ((limits & DEJANET_SMALL_PAYLOADS) != 0) options.abilities.max_payload_size = 128;
  swarm::Run(*TheRun().sim, std::move(options));
}

void dejanet_add_node(const char* name, void (*main)()) {
  TheRun().nodes_in_c.emplace_back(TheRun().sim->AddNode(name, BootOf(main)));
}

void dejanet_add_client(const char* name, void (*main)()) {
  TheRun().nodes_in_c.emplace_back(
      TheRun().fleet.AddClient(name, {}, TaskClient(BootOf(main))).node());
}

void dejanet_add_broker(const char* name) { TheRun().fleet.AddBroker(name); }

void dejanet_add_backlog(uint32_t (*left)()) { TheRun().sim->AddBacklog(left); }

void dejanet_enable_faults(const char* names) {
  FaultOptions options;
  const std::vector<Fault> faults = AllFaults();
  const std::vector<std::string> words =
      absl::StrSplit(names, absl::ByAnyChar(" ,"), absl::SkipEmpty());
  for (const std::string& word : words) {
    const auto fault =
        std::ranges::find(faults, word, [](Fault each) { return InfoOf(each).name.text(); });
    if (fault != faults.end() && OptionOf(*fault) != nullptr) {
      options.*OptionOf(*fault) = true;
    } else if (word == "crash" || word == "power-loss") {
      options.crash = TheRun().nodes_in_c;
    } else {
      return TheRun().sim->GiveUp("misuse",
                                  "no fault that a C test can enable is named " + Quote(word));
    }
  }
  TheRun().sim->faults().Enable(std::move(options));
}

void dejanet_waive(const char* rule) { TheRun().sim->Waive(rule); }

void dejanet_run_for(uint32_t ms) { TheRun().sim->RunFor(std::chrono::milliseconds(ms)); }

void dejanet_heal_and_settle() { TheRun().sim->HealAndSettle(); }
