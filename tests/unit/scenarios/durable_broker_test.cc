#include <string>
#include <vector>

#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/disk.h"
#include "dejanet/testing/dejanet_test.h"

namespace dejanet {
namespace {

struct Telemetry {
  explicit Telemetry(Sim& sim) : fleet(sim) {
    logger.Subscribe("t", Qos::kExactlyOnce);
    sim.RunUntilIdle();
  }

  Fleet fleet;
  FleetBroker broker = fleet.AddBroker("broker", {.max_inflight_messages = 2, .persistence = true});
  FleetClient sensor = fleet.AddClient("sensor", {.clean_start = false});
  FleetClient logger = fleet.AddClient("logger", {.clean_start = false});
};

DEJANET_TEST(DurableBroker, LosesNothingToABadDisk) {
  const Telemetry world(sim);
  sim.faults().Enable({.delays = true,
                       .resets = true,
                       .slow_disk = true,
                       .disk_errors = true,
                       .disk_full = true,
                       .torn_writes = true,
                       .crash = {world.broker}});
  world.sensor.PublishEvery(300ms, "t", Qos::kExactlyOnce, /*count=*/100);
  sim.RunFor(20s);
  world.broker.Restart();
  sim.RunFor(20s);
  sim.HealAndSettle();
  EXPECT_EQ(world.logger.received().size(), 100);
}

// Returns whether the exchange had that many writes. The seed decides what survives of the last.
bool CutPowerAtWrite(uint64_t write, uint64_t seed) {
  SCOPED_TRACE(testing::Message() << "write " << write << ", seed " << seed);
  SeededSource source(seed);
  Sim sim(source);
  const Telemetry world(sim);
  const uint64_t before = world.broker.node().disk().writes();
  sim.faults().CutPowerAtWrite(world.broker, write, 1s);
  for (const char* payload : {"a", "b", "c"}) world.sensor.Publish("t", payload, Qos::kExactlyOnce);
  sim.RunFor(5min);
  const bool struck = world.broker.node().disk().writes() >= before + write;
  sim.HealAndSettle();
  EXPECT_FALSE(sim.violation()) << sim.violation().value_or(Violation()).detail;
  std::string received;
  for (const AppMessage& message : world.logger.received()) received += message.payload;
  EXPECT_EQ(received, "abc");
  return struck;
}

TEST(DurableBroker, SurvivesAPowerCutAtEveryWriteOfAQos2Exchange) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    uint64_t write = 1;
    while (CutPowerAtWrite(write, seed)) ++write;
    EXPECT_GT(write, 3);
  }
}

}  // namespace
}  // namespace dejanet
