// A guided search of a guest that is built for coverage.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/sim/console/input.h"
#include "dejanet/sim/drivers/guide.h"
#include "dejanet/sim/drivers/sweep.h"
#include "dejanet/sim/guest/guest.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// Types six digits of eight into a build of safe.c, each as a step.
Scenario Cracking(const std::string& build) {
  return [path = "tests/interop/guests/" + build](Sim& sim) {
    Guest& safe = sim.Make<Guest>(sim, "safe", guest::Program{{path}});
    Input& input = sim.Make<Input>(safe.node(), [] {});
    for (int i = 0; i < 6; ++i) {
      if (!sim.BeginStep(safe, "type")) continue;
      input.Send(Line(std::to_string(sim.choices().Uniform("digit", "thief", 7))));
    }
    sim.RunFor(std::chrono::seconds(1));
  };
}

// Its trace hash, and its states.
std::pair<uint64_t, std::vector<uint64_t>> Watch(const Scenario& scenario, uint64_t seed) {
  std::vector<uint64_t> states;
  const RunResult result = RunSeed(
      [&](Sim& sim) {
        sim.engine().CollectStates(states);
        scenario(sim);
      },
      seed);
  return {result.summary.trace_hash, states};
}

TEST(Edges, LeadAGuidedSearchThroughAChainOfConditions) {
  Guide guide;
  // Plain seeds open it once in 262,144.
  const SweepResult result =
      Sweep(Cracking("instrumented_safe"), {.seeds = {.count = 8000}, .jobs = 1, .guide = &guide});
  ASSERT_EQ(result.failures.size(), 1);
  EXPECT_EQ(result.failures[0].violation.finding(), "crash/SIGABRT/main");
}

TEST(Edges, ChangeNoRunAndComeOnlyFromAnInstrumentedGuest) {
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    const auto [hash, states] = Watch(Cracking("instrumented_safe"), seed);
    EXPECT_FALSE(states.empty());
    EXPECT_EQ(RunSeed(Cracking("instrumented_safe"), seed).summary.trace_hash, hash);
    EXPECT_EQ(Watch(Cracking("safe"), seed), std::pair(hash, std::vector<uint64_t>()));
  }
}

TEST(Edges, AreTheSameInAFreshStartAndInACopyWhateverRanBefore) {
  Watch(Cracking("safe"), 1);
  const auto fresh = Watch(Cracking("instrumented_safe"), 1);
  bool differ = false;
  for (uint64_t seed = 2; seed <= 30; ++seed) {
    differ |= Watch(Cracking("instrumented_safe"), seed).second != fresh.second;
    EXPECT_EQ(Watch(Cracking("instrumented_safe"), 1), fresh);
  }
  EXPECT_TRUE(differ);
}

}  // namespace
}  // namespace dejanet
