#include <chrono>
#include <cstdint>

#include "dejanet/testing/rapidcheck_driver.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"

TEST(Clock, RunsForAnyTime) {
  EXPECT_TRUE(rc::check([](uint16_t seconds) {
    dejanet::CheckScenario([&](dejanet::Sim& sim) {
      sim.RunFor(std::chrono::seconds(seconds));
      RC_ASSERT(dejanet::Nanos(sim.now()) / 1'000'000'000 == seconds);
    });
  }));
}
