#include "dejanet/sim/drivers/enumerate.h"

#include <string>
#include <vector>

#include "dejanet/sim/drivers/bytes_source.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// Four draws from 0 to 2, which fail on `bad`.
Scenario Dice(const std::string& bad) {
  return [bad](Sim& sim) {
    std::string rolls;
    for (int i = 0; i < 4; ++i) rolls += std::to_string(sim.choices().Uniform("roll", "die", 2));
    if (rolls == bad) sim.Fail("bad-roll", rolls);
  };
}

TEST(Enumerate, VisitsEachRunWithinTheBoundOnce) {
  const Enumeration two = Enumerate(Dice("1110"), {.departures = 2});
  EXPECT_EQ(two.runs.seeds, 1 + 4 * 2 + 6 * 4);
  EXPECT_TRUE(two.complete);
  EXPECT_FALSE(two.sampled);
  EXPECT_FALSE(two.failing_run);
  EXPECT_EQ(Enumerate(Dice(""), {.departures = 9}).runs.seeds, 81);
}

TEST(Enumerate, GivesTheRecordOfAFailure) {
  const Enumeration result = Enumerate(Dice("0201"), {.departures = 2});
  ASSERT_TRUE(result.failing_run);
  EXPECT_THAT(result.failing_run->steps[0].series[0].answers, testing::ElementsAre(0, 2, 0, 1));
  EXPECT_FALSE(result.complete);
}

TEST(Enumerate, SaysWhenItOnlySampledADrawAndTriesItsLargestAnswer) {
  const Scenario wide = [](Sim& sim) {
    if (sim.choices().Uniform("delay", "link", 1'000'000) == 1'000'000) sim.Fail("too-slow", "");
  };
  const Enumeration result = Enumerate(wide, {.width = 3});
  EXPECT_TRUE(result.sampled);
  EXPECT_TRUE(result.failing_run);
  EXPECT_EQ(result.runs.seeds, 4);
}

TEST(BytesSource, ReadsInOrderAndIsCalmOnceTheBytesRunOut) {
  BytesSource source("\x07\x01\x02\xff\x03\x80");
  EXPECT_EQ(source.Answer({.max = 4}), 2);
  EXPECT_EQ(source.Answer({.max = 65535}), 0x0201);
  EXPECT_EQ(source.Answer({.max = 9, .nonzero = {1, 1000}}), 4);
  EXPECT_EQ(source.Answer({.max = 9, .nonzero = {1, 4}}), 0);
  EXPECT_EQ(source.Answer({.max = 9, .nonzero = kAlways}), 0);
  EXPECT_EQ(source.Answer({.max = UINT64_MAX}), 0);
}

}  // namespace
}  // namespace dejanet
