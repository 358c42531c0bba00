#include "dejanet/sim/drivers/sweep.h"

#include <chrono>
#include <cstdlib>
#include <stdexcept>

#include "gtest/gtest.h"

namespace dejanet {
namespace {

uint64_t Roll(Sim& sim) {
  const uint64_t roll = sim.choices().Uniform("roll", "die", 9);
  sim.AddNode("node", [roll](Node& node) { node.Note(std::to_string(roll)); });
  sim.RunFor(std::chrono::seconds(2));
  return roll;
}

void FailsOnLowRolls(Sim& sim) {
  if (const uint64_t roll = Roll(sim); roll < 2) sim.Fail(roll == 0 ? "zero" : "one", "rolled low");
}

uint64_t CountRolls(uint64_t wanted, uint64_t seeds) {
  uint64_t count = 0;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    RunSeed([&](Sim& sim) { count += Roll(sim) == wanted ? 1 : 0; }, seed);
  }
  return count;
}

TEST(Sweep, OneSeedHasTheHashOfARunInThisProcess) {
  const SweepResult result = Sweep(Roll, {.seeds = {.first = 7}});
  EXPECT_EQ(result.seeds, 1);
  EXPECT_EQ(result.trace_hash, RunSeed(Roll, 7).summary.trace_hash);
  EXPECT_EQ(result.virtual_time.count(), 2);
}

TEST(Sweep, AdviceIsCountedOnceASeedAndFailsNothing) {
  const auto advises = [](Sim& sim) {
    if (Roll(sim) != 0) return;
    const Violation advice{.rule = "low", .subject = "node", .statements = "S-1"};
    sim.Advise(advice);
    sim.Advise(advice);
    sim.Waive("waived");
    sim.Advise({.rule = "waived"});
  };
  const SweepResult result = Sweep(advises, {.seeds = {.count = 100}, .jobs = 2});
  EXPECT_EQ(result.seeds, 100);
  EXPECT_TRUE(result.failures.empty());
  ASSERT_EQ(result.advice.size(), 1);
  EXPECT_EQ(result.advice[0].count, CountRolls(0, 100));
  EXPECT_EQ(result.advice[0].violation.subject, "node");
  EXPECT_EQ(result.advice[0].violation.statements, "S-1");
}

TEST(Sweep, StopsAtTheSameFirstFailureForAnyNumberOfJobs) {
  const SweepResult one = Sweep(FailsOnLowRolls, {.seeds = {.count = 200}, .jobs = 1});
  ASSERT_EQ(one.failures.size(), 1);
  EXPECT_EQ(one.failures[0].seed, one.seeds);
  EXPECT_EQ(one.failures[0].violation.detail, "rolled low");
  for (const int jobs : {2, 3, 7}) {
    const SweepResult many = Sweep(FailsOnLowRolls, {.seeds = {.count = 200}, .jobs = jobs});
    EXPECT_EQ(many.seeds, one.seeds);
    EXPECT_EQ(many.trace_hash, one.trace_hash);
  }
}

TEST(Sweep, KeepGoingGroupsFailuresByRule) {
  const SweepResult result =
      Sweep(FailsOnLowRolls, {.seeds = {.count = 200}, .jobs = 3, .keep_going = true});
  EXPECT_EQ(result.seeds, 200);
  ASSERT_EQ(result.failures.size(), 2);
  for (const SweepFailure& failure : result.failures) {
    EXPECT_EQ(failure.count, CountRolls(failure.violation.rule == "zero" ? 0 : 1, 200));
  }
}

TEST(Sweep, KeepGoingReportsTheSeedWithTheFewestFaultsAndThenTheShortest) {
  const Scenario fails = [](Sim& sim) {
    Node& node = sim.AddNode("node", [](Node& /*node*/) {});
    const uint64_t crashes = sim.choices().Uniform("crashes", "die", 3);
    const uint64_t seconds = sim.choices().Uniform("seconds", "die", 3);
    for (uint64_t i = 0; i < crashes; ++i) sim.engine().Struck(Fault::kCrash, node.index());
    sim.RunFor(std::chrono::seconds(crashes == 0 ? 10 + seconds : 1));
    sim.Fail("always", std::to_string(crashes) + " " + std::to_string(seconds));
  };
  uint64_t simplest = 1;
  while (RunSeed(fails, simplest).violation->detail != "0 0") ++simplest;
  ASSERT_GT(simplest, 1);
  for (const int jobs : {1, 3}) {
    const SweepResult result =
        Sweep(fails, {.seeds = {.count = 200}, .jobs = jobs, .keep_going = true});
    ASSERT_EQ(result.failures.size(), 1);
    EXPECT_EQ(result.failures[0].seed, simplest);
    EXPECT_EQ(result.failures[0].violation.detail, "0 0");
    EXPECT_EQ(result.failures[0].count, 200);
  }
}

TEST(Sweep, AnAbortAnExitOrAnExceptionCostsOnlyItsSeed) {
  const Scenario dies = [](Sim& sim) {
    const uint64_t roll = Roll(sim);
    if (roll == 0) std::abort();
    if (roll == 1) std::_Exit(0);
    if (roll == 2) throw std::runtime_error("on purpose");
  };
  const SweepResult result = Sweep(dies, {.seeds = {.count = 30}, .jobs = 2, .keep_going = true});
  EXPECT_EQ(result.seeds, 30);
  std::map<std::string, uint64_t> counts;
  for (const SweepFailure& each : result.failures) counts[each.violation.finding()] = each.count;
  const std::string here =
      "dejanet::Sweep_AnAbortAnExitOrAnExceptionCostsOnlyItsSeed_Test::TestBody";
  const std::map<std::string, uint64_t> expected = {
      {"crash/SIGABRT/" + here, CountRolls(0, 30)},
      {"crash/exit-0", CountRolls(1, 30)},
      {"crash/uncaught/std::runtime_error", CountRolls(2, 30)}};
  EXPECT_EQ(counts, expected);
}

TEST(Sweep, CodeThatNeverReturnsIsAHang) {
  const Scenario hangs = [](Sim& /*sim*/) {
    for (volatile bool forever = true; forever;) {
    }
  };
  const SweepResult result = Sweep(hangs, {.hang_limit = std::chrono::milliseconds(20)});
  ASSERT_EQ(result.failures.size(), 1);
  EXPECT_EQ(result.failures[0].violation.rule, "hang");
}

TEST(Sweep, TheCallerCanEndIt) {
  const auto proceed = [](const SweepResult& so_far) { return so_far.seeds < 5; };
  EXPECT_EQ(Sweep(Roll, {.seeds = {.count = uint64_t{1} << 60}, .proceed = proceed}).seeds, 5);
}

}  // namespace
}  // namespace dejanet
