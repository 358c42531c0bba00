#include "dejanet/harness/search.h"

#include <filesystem>
#include <string>
#include <vector>

#include "dejanet/os/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// It takes ten steps and needs none of them.
void AlwaysFails(Sim& sim) {
  Node& node = sim.AddNode("node", [](Node&) {});
  for (int step = 0; step < 10; ++step) {
    if (sim.BeginStep(node, "poke")) node.Note("poked");
  }
  sim.RunFor(std::chrono::seconds(1 + sim.choices().Uniform("wait", "die", 1000)));
  sim.Fail("always", "");
}

uint64_t StepsTakenBy(const ReplayFile& file) {
  ReplaySource source(file.record);
  return Play(AlwaysFails, source).timeline.steps();
}

class SearchTest : public testing::Test {
 protected:
  SearchTest() { std::filesystem::remove_all(investigation_.folder); }

  SearchOutcome SearchSeeds(uint64_t count) {
    return Search(AlwaysFails, {{.seeds = {.count = count}, .jobs = 1, .keep_going = true}},
                  [this](const Violation&) { return investigation_; });
  }

  std::vector<ReplayFile> Saved() const {
    std::vector<ReplayFile> files;
    for (const auto& entry : std::filesystem::directory_iterator(investigation_.folder))
      files.push_back(ReadReplayFile(ReadWholeFile(entry).value(), "").value());
    return files;
  }

  Investigation investigation_{{.test = "A.B"}, testing::TempDir() + "/findings"};
};

TEST_F(SearchTest, SavesAFindingBeforeShrinkingItAndAgainAfter) {
  // It is asked in another process, and lets nothing be cut unless the whole run is on the disk.
  investigation_.shrink = {.is_same_failure = [&](const Violation&) {
    const std::vector<ReplayFile> saved = Saved();
    return saved.size() == 1 && saved[0].record.others_taken;
  }};
  SearchSeeds(1);
  ASSERT_EQ(Saved().size(), 1);
  EXPECT_EQ(StepsTakenBy(Saved()[0]), 0);
}

TEST_F(SearchTest, ASimplerSeedTakesThePlaceOfTheFirst) {
  const SearchOutcome outcome = SearchSeeds(50);
  ASSERT_EQ(outcome.findings.size(), 1);
  const SweepFailure& failure = outcome.findings[0].failure;
  EXPECT_NE(failure.seed, 1);
  EXPECT_EQ(failure.count, 50);
  EXPECT_THAT(Saved(), testing::ElementsAre(testing::Field(&ReplayFile::seed, failure.seed)));
}

TEST_F(SearchTest, ASimplerSeedLeavesTheFileOfAnEarlierSearch) {
  SearchSeeds(1);
  SearchSeeds(50);
  EXPECT_EQ(Saved().size(), 2);
}

}  // namespace
}  // namespace dejanet
