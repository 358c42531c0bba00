#include "dejanet/harness/search.h"

#include <chrono>
#include <csignal>
#include <filesystem>
#include <iterator>

#include "dejanet/sim/sim.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// A seed draws how many stalls its failure needs: most need 40, and one in four needs 2.
void NeedsStalls(Sim& sim) {
  Node& node = sim.AddNode("node", [](Node& /*node*/) {});
  const int needed = sim.choices().Uniform("needed", node.id(), 3) == 3 ? 2 : 40;
  for (int stalls = 0, tries = 0; tries < 40; ++tries) {
    if (!sim.BeginStep(node, "stall")) continue;
    sim.engine().Struck(Fault::kStall, node.index(), kNoNode);
    if (++stalls == needed) return sim.Fail("worn-out", "");
  }
}

uint64_t StepsFound(uint64_t first_seed, uint64_t seeds) {
  const std::filesystem::path folder = testing::TempDir() + "/findings";
  std::filesystem::remove_all(folder);
  const SearchOutcome outcome =
      Search(NeedsStalls, {.sweep = {.seeds = {first_seed, seeds}, .jobs = 1}},
             [&](const Violation& /*violation*/) {
               return Investigation{{.test = "Stalls"}, folder, ShrinkOptions{}};
             });
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  return outcome.findings.at(0).steps();
}

TEST(Search, LooksForAShorterStoryInLaterSeeds) {
  uint64_t seed = 1;
  while (seed < 10 && StepsFound(seed, 1) != 80) ++seed;
  ASSERT_LT(seed, 10);
  EXPECT_EQ(StepsFound(seed, 100), 4);
}

TEST(Search, SavesACrashThatStrikesElsewhereTheNextTime) {
  const std::filesystem::path folder = testing::TempDir() + "/crashes";
  const Scenario wanders = [&](Sim& /*sim*/) {
    std::raise(std::filesystem::create_directory(folder) ? SIGABRT : SIGILL);
  };
  const SearchOutcome outcome = Search(
      wanders, {.sweep = {.jobs = 1}},
      [&](const Violation& /*violation*/) { return Investigation{{.test = "Wanders"}, folder}; });
  EXPECT_TRUE(std::filesystem::exists(outcome.findings.at(0).replay_file));
}

}  // namespace
}  // namespace dejanet
