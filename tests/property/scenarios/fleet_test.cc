#include "dejanet/scenarios/fleet.h"

#include <string>
#include <vector>

#include "dejanet/testing/rapidcheck_driver.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rapidcheck/gtest.h"

namespace dejanet {
namespace {

RC_GTEST_PROP(Fleet, DeliversAnyPayloadsOnceAndInOrderAtQos2,
              (const std::vector<std::string>& payloads)) {
  const int window = *rc::gen::inRange(1, 4);
  CheckScenario([&](Sim& sim) {
    const Fleet fleet(sim);
    fleet.AddBroker("broker", {.max_inflight_messages = window});
    const FleetClient sensor = fleet.AddClient("sensor", {.clean_start = false});
    const FleetClient logger = fleet.AddClient("logger", {.clean_start = false});
    logger.Subscribe("t", Qos::kExactlyOnce);
    sim.RunUntilIdle();
    sim.faults().Enable({.splits = true, .resets = true, .partitions = true, .every = 2s});
    for (const std::string& payload : payloads) {
      sensor.Publish("t", payload, Qos::kExactlyOnce);
      sim.RunFor(100ms);
    }
    sim.HealAndSettle();
    std::vector<std::string> received;
    for (const AppMessage& message : logger.received()) received.push_back(message.payload);
    if (!sim.violation()) RC_ASSERT(received == payloads);
  });
}

TEST(RapidCheckDriver, FindsAndShrinksABrokenRule) {
  const auto result = rc::detail::checkTestable([] {
    CheckScenario([](Sim& sim) {
      const uint64_t size = sim.choices().Uniform("size", "test", 1000);
      if (size >= 300) sim.Fail("too-large", "size " + std::to_string(size));
    });
  });
  rc::detail::FailureResult failure;
  ASSERT_TRUE(result.match(failure));
  EXPECT_THAT(failure.description, testing::HasSubstr("rule too-large\n  size 300\n"));
}

}  // namespace
}  // namespace dejanet
