#include "dejanet/sim/drivers/isolated.h"

#include <malloc.h>

#include <csignal>
#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace dejanet {
namespace {

size_t BytesFromTheKernel() { return mallinfo2().arena + mallinfo2().hblkhd; }

TEST(Isolated, ARunKeepsThePagesOfLargePayloadsForTheNextOnes) {
  const Scenario scenario = [](Sim& sim) {
    std::vector<std::string> payloads(16, std::string(1 << 20, 'x'));
    const size_t held = BytesFromTheKernel();
    payloads.clear();
    if (BytesFromTheKernel() < held) sim.Fail("given-back", "");
  };
  CalmSource source;
  EXPECT_FALSE(RunIsolated(scenario, source).violation);
}

TEST(Isolated, AKillIsAnErrorAndAnyOtherSignalACrash) {
  CalmSource source;
  EXPECT_EQ(RunIsolated([](Sim&) { std::raise(SIGKILL); }, source).outcome(),
            RunOutcome::kOutOfMemory);
  EXPECT_EQ(RunIsolated([](Sim&) { std::raise(SIGABRT); }, source).outcome(),
            RunOutcome::kRuleBroken);
}

}  // namespace
}  // namespace dejanet
