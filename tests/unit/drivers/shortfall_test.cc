#include <chrono>
#include <string>
#include <vector>

#include "dejanet/sim/drivers/sweep.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// "often" meets its goal in some seeds, "never" in none, and "brief" is there in only some.
void Uneven(Sim& sim) {
  const uint64_t roll = sim.choices().Uniform("roll", "die", 3);
  sim.trace().CountNotJudged(sim.AddNode("node", [](Node&) {}).index(), "its mood");
  sim.engine().OnCoverage([roll](Coverage& coverage) {
    coverage.Count("runs", 1);
    coverage.Missed("works", "never", "idled");
    if (roll == 1) coverage.Missed("works", "brief", "idled");
    if (roll == 0) return coverage.Met("works", "often");
    coverage.Missed("works", "often", "idled");
  });
}

std::string Subjects(const std::vector<Gap>& gaps) {
  std::string text;
  for (const Gap& gap : gaps) text += gap.subject + " ";
  return text;
}

TEST(Shortfall, HasTheGoalsThatNoSeedMet) {
  for (const int jobs : {1, 3}) {
    const SweepResult result = Sweep(Uneven, {.seeds = {.count = 40}, .jobs = jobs});
    EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kWhole).untested), "brief never ");
    EXPECT_EQ(result.coverage.counts.at(0).second, 40);
    EXPECT_EQ(result.coverage.not_judged.at({"its mood", "node"}), 40);
  }
}

TEST(Shortfall, AcceptsMoreExcusesFromLessOfAScenario) {
  RunResult run;
  run.coverage.Missed("works", "a", "", Gap::Excuse::kHarmless);
  run.coverage.Missed("works", "b", "", Gap::Excuse::kLuck);
  run.coverage.Missed("works", "c", "", Gap::Excuse::kWorkload);
  run.coverage.Missed("works", "d", "", Gap::Excuse::kNone);
  SweepResult result;
  result.Add(1, run);
  EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kWhole).untested), "b c d ");
  EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kPart).untested), "c d ");
  EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kPart).warnings), "a b ");
  EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kShrunk).untested), "d ");

  // One run can rule out luck, or show that a gap is harmless.
  run.coverage.Missed("works", "b", "", Gap::Excuse::kWorkload);
  run.coverage.Missed("works", "c", "", Gap::Excuse::kHarmless);
  result.Add(2, run);
  EXPECT_EQ(Subjects(ShortfallOf(result, Extent::kPart).untested), "b d ");
}

TEST(NeverStruck, ListsOnlyWhatWasEnabled) {
  const auto scenario = [](Sim& sim) {
    sim.AddNode("node", [](Node&) {});
    sim.faults().Enable({.tick_wrap = true, .stalls = true});  // Too late for the node's boot.
    sim.RunFor(std::chrono::minutes(5));
    sim.HealAndSettle();
  };
  EXPECT_EQ(NeverStruck(Sweep(scenario, {.seeds = {.count = 20}})), std::vector{Fault::kTickWrap});
}

}  // namespace
}  // namespace dejanet
