#include "sim/drivers/isolated.h"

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
  EXPECT_TRUE(IsError(RunIsolated([](Sim&) { std::raise(SIGKILL); }, source).violation.value()));
  EXPECT_FALSE(IsError(RunIsolated([](Sim&) { std::raise(SIGABRT); }, source).violation.value()));
}

}  // namespace
}  // namespace dejanet
