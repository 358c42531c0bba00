// An MQTT client in C, against dejanet's broker. The monitors judge its bytes while the network
// fails, its clock wraps and it crashes.

#include "examples/c_client/meter.h"

#include <set>
#include <string>

#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/task.h"
#include "dejanet/testing/dejanet_test.h"

namespace {

using namespace dejanet;  // NOLINT(google-build-using-namespace)

constexpr int kReadings = 100;

DEJANET_TEST(Meter, DeliversEveryReading) {
  Fleet fleet(sim);
  fleet.AddBroker("broker");
  auto logger = fleet.AddClient("logger", {.clean_start = false});
  logger.Subscribe("power", Qos::kAtLeastOnce);
  sim.RunUntilIdle();

  int delivered = 0;
  Node& meter = sim.AddNode("meter", [&](Node& node) {
    fleet.judge().AddClient(node, {.reports_application_events = false});
    Spawn(node, [&](Task&) { meter_main(&delivered, kReadings); });
  });
  sim.AddBacklog([&] { return kReadings - delivered; });

  FaultOptions faults = FaultOptions::NetworkAndClocks();
  faults.crash = {meter};
  sim.faults().Enable(faults);
  sim.RunFor(1min);
  sim.HealAndSettle();

  std::set<std::string> readings;  // QoS 1 may repeat one.
  for (const AppMessage& message : logger.received()) readings.insert(message.payload);
  EXPECT_EQ(readings.size(), kReadings);
}

}  // namespace
