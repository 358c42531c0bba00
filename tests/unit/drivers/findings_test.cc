// Runs that go on after a finding, baselines, and the guide.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/sim/drivers/guide.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "dejanet/sim/drivers/shrink.h"
#include "dejanet/sim/drivers/sweep.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> NamesOf(const std::vector<SweepFailure>& failures) {
  std::vector<std::string> names;
  names.reserve(failures.size());
  for (const SweepFailure& each : failures) names.push_back(each.violation.finding());
  return names;
}

// Each step, if it is taken, has a finding of its own.
void TwoBugs(Sim& sim) {
  const Node& node = sim.AddNode("node", [](Node&) {});
  for (const char* cause : {"early", "late"}) {
    if (sim.BeginStep(node, "step")) sim.FailOrGoOn({.rule = "lost", .variant = cause}, false);
  }
}

TEST(Findings, OneHidesTheNextUnlessTheSweepGoesOn) {
  EXPECT_THAT(NamesOf(Sweep(TwoBugs, {}).failures), ElementsAre("lost/early"));
  EXPECT_THAT(NamesOf(Sweep(TwoBugs, {.keep_going = true}).failures),
              ElementsAre("lost/early", "lost/late"));
}

TEST(Findings, ThatAreKnownAreCountedAndHideNothing) {
  const SweepResult some = Sweep(TwoBugs, {.seeds = {.count = 5}, .baseline = {"lost/early"}});
  EXPECT_THAT(NamesOf(some.failures), ElementsAre("lost/late"));
  const SweepResult all =
      Sweep(TwoBugs, {.seeds = {.count = 5}, .baseline = {"lost/early", "lost/late"}});
  EXPECT_THAT(all.failures, IsEmpty());
  EXPECT_EQ(all.known.at(1).count, 5);
  EXPECT_THAT(Sweep(TwoBugs, {.baseline = {"lost"}}).known, IsEmpty());
}

TEST(Findings, PutAsideOnlyTheExpectationsOfARunThatTheyTaint) {
  for (const bool taints : {false, true}) {
    for (const std::string rule : {"expectation", "crash"}) {
      const Scenario scenario = [&](Sim& sim) {
        sim.FailOrGoOn({.rule = "lost"}, taints);
        sim.Fail(rule, "");
      };
      const SweepResult result = Sweep(scenario, {.baseline = {"lost"}});
      const bool put_aside = taints && rule == "expectation";
      EXPECT_EQ(result.failures.empty(), put_aside);
      EXPECT_EQ(result.coverage.not_judged.size(), put_aside ? 1 : 0);
    }
  }
}

TEST(Findings, AReplayGoesOnWhereItsRunDidAndShrinkingDropsThat) {
  CalmSource calm;
  TolerantSource tolerant(calm, [](std::string_view finding) { return finding == "lost/early"; });
  RecordingSource recorder(tolerant);
  const Violation late = RunIsolated(TwoBugs, recorder).violation.value();
  const std::string file =
      WriteReplayFile({.test = "t", .rule = "lost", .record = recorder.record()});
  const Recording record = ReadReplayFile(file, "file")->record;
  ReplaySource replay(record);
  EXPECT_EQ(RunOnce(TwoBugs, replay).violation.value().finding(), "lost/late");

  const Recording shrunk = Shrink(TwoBugs, recorder.record(), late);
  EXPECT_THAT(shrunk.passed_over, IsEmpty());
  ReplaySource shorter(shrunk);
  EXPECT_EQ(RunOnce(TwoBugs, shorter).violation.value().finding(), "lost/late");
}

TEST(Findings, MayLoseACircumstanceButNotAKind) {
  const Violation violation{.rule = "lost", .variant = "pubrel/after-restart"};
  EXPECT_TRUE(IsSameCause("lost/pubrel/after-restart", violation));
  EXPECT_TRUE(IsSameCause("lost/pubrel", violation));
  EXPECT_FALSE(IsSameCause("lost", violation));
  EXPECT_FALSE(IsSameCause("lost/pubrel/after-expiry", violation));
}

// It opens after six right digits in a row, which one seed in 260,000 has.
void Lock(Sim& sim) {
  const Node& node = sim.AddNode("lock", [](Node&) {});
  for (uint64_t right = 0; right < 6; ++right) {
    if (!sim.BeginStep(node, "turn") || sim.choices().Uniform("digit", node.id(), 7) != right + 1)
      return;
    if (sim.engine().collects_states()) sim.engine().Reach(right);
  }
  sim.Fail("opened", "");
}

TEST(Guide, FindsWhatSeedsAloneDoNotWithAnyNumberOfProcesses) {
  const SeedRange seeds{.count = 20'000};
  EXPECT_THAT(Sweep(Lock, {.seeds = seeds}).failures, IsEmpty());
  std::vector<uint64_t> hashes;
  for (const int jobs : {1, 3}) {
    Guide guide;
    const SweepOptions options{.seeds = seeds, .jobs = jobs, .guide = &guide};
    const SweepResult result = Sweep(Lock, options);
    ASSERT_THAT(NamesOf(result.failures), ElementsAre("opened"));
    EXPECT_TRUE(RunOnce(Lock, *SourceOf(options, result.failures[0].seed)).violation);
    hashes.push_back(result.trace_hash);
  }
  EXPECT_EQ(hashes[0], hashes[1]);
}

TEST(Guide, BeginsWhereAnEarlierSweepEnded) {
  std::vector<Recording> corpus;
  Guide first({}, [&](const Recording& record) { corpus.push_back(record); });
  Sweep(Lock, {.seeds = {.count = 600}, .guide = &first});
  ASSERT_GE(first.states(), 3);
  const uint64_t count = corpus.size();
  Guide second(std::move(corpus));
  Sweep(Lock, {.seeds = {.first = 1000, .count = count}, .guide = &second});
  EXPECT_EQ(second.states(), first.states());
}

}  // namespace
}  // namespace dejanet
