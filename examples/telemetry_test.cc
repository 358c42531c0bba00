#include "dejanet/scenarios/fleet.h"
#include "dejanet/testing/dejanet_test.h"

using namespace dejanet;  // NOLINT(google-build-using-namespace)

DEJANET_TEST(Telemetry, SurvivesABrokerCrash) {  // A GoogleTest that runs many seeds.
  Fleet fleet(sim);
  auto broker = fleet.AddBroker("broker", {.max_inflight_messages = 2, .persistence = true});
  auto sensor = fleet.AddClient("sensor", {.clean_start = false});
  auto logger = fleet.AddClient("logger", {.clean_start = false});
  logger.Subscribe("temperature", Qos::kExactlyOnce);
  sim.RunUntilIdle();

  sim.faults().Enable({.resets = true, .partitions = true, .crash = {broker}});
  sensor.PublishEvery(1s, "temperature", Qos::kExactlyOnce, /*count=*/100);
  sim.RunFor(5min);
  sim.HealAndSettle();

  EXPECT_EQ(logger.received().size(), 100);
}
