// A user's tests, some failing on purpose, for dejanet_test_test.sh to run.

#include <cstdlib>

#include "scenarios/fleet.h"
#include "testing/dejanet_test.h"

namespace dejanet {
namespace {

void ExpectEveryMessage(Sim& sim, Qos qos) {
  const Fleet fleet(sim);
  fleet.AddBroker("broker");
  auto sensor = fleet.AddClient("sensor", {.clean_start = false});
  auto logger = fleet.AddClient("logger", {.clean_start = false});
  logger.Subscribe("temperature", qos);
  sim.RunUntilIdle();
  sim.faults().Enable({.resets = true, .partitions = true});
  sensor.PublishEvery(1s, "temperature", qos, /*count=*/30);
  sim.RunFor(1min);
  sim.HealAndSettle();
  EXPECT_EQ(logger.received().size(), 30);
}

DEJANET_TEST(Sample, Passes) { ExpectEveryMessage(sim, Qos::kExactlyOnce); }

DEJANET_TEST(Sample, LosesAMessage) { ExpectEveryMessage(sim, Qos::kAtMostOnce); }

DEJANET_TEST(Sample, Aborts) {
  if (sim.choices().Uniform("roll", "die", 3) == 3) std::abort();
}

}  // namespace
}  // namespace dejanet
