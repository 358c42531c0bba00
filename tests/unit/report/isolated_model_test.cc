#include "dejanet/harness/model_runner.h"

#include <atomic>
#include <chrono>
#include <cstdlib>

#include "dejanet/model/explore/check.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::HasSubstr;

constexpr Duration kPatience = std::chrono::milliseconds(200);

void Abort() { DEJANET_CHECK(!"the sum is bearable"); }
void Hang() {
  for (std::atomic<bool> for_ever = true; for_ever;) {
  }
}

// Its trouble comes when it steps on from the sum `unlucky`.
struct Sums {
  using State = int;

  std::vector<State> Initial() const { return {0}; }
  void Next(const State& sum, explore::Steps<State>& steps) const {
    if (sum == unlucky && trouble != nullptr) trouble();
    for (const int term : {1, 10}) {
      if (sum < 1000) steps.Add("add {}", term) += term;
    }
  }
  void Require(explore::Properties<State>& properties) const {
    properties.Always("lucky", [this](const State& sum) { return trouble || sum != unlucky; });
    properties.Reachable("eleven", [](const State& sum) { return sum == 11; });
  }
  void Describe(const State& sum, explore::Facts& facts) const { facts.Add("sum", sum); }

  int unlucky = -1;
  void (*trouble)() = nullptr;
};
using Model = explore::TypedModel<Sums>;

TEST(IsolatedModel, GivesWhatTheSearchItselfGives) {
  for (const int unlucky : {-1, 32}) {
    const explore::Result expected = explore::Check(Sums{unlucky});
    const explore::Result result = *SearchIsolated(Model({unlucky}), {});
    EXPECT_EQ(result.violation, expected.violation);
    EXPECT_EQ(result.passed(), unlucky == -1);
    EXPECT_EQ(result.states, expected.states);
    EXPECT_EQ(result.reached, expected.reached);
  }
  EXPECT_THAT(std::string(SearchIsolated(Model({}), {.symmetry = true}).status().message()),
              HasSubstr("no symmetry"));
}

TEST(IsolatedModel, ACrashHasTheShortestPathToItsState) {
  for (const int unlucky : {0, 32}) {
    const explore::Result result = *SearchIsolated(Model({unlucky, Abort}), {.jobs = 2});
    ASSERT_TRUE(result.violation);
    EXPECT_EQ(result.violation->rule, "crash");
    EXPECT_THAT(result.violation->detail, HasSubstr("the sum is bearable"));
    EXPECT_EQ(result.violation->path, explore::Check(Sums{unlucky}).violation->path);
  }
}

TEST(IsolatedModel, AHangIsFoundDepthFirstToo) {
  const explore::Result result =
      *SearchIsolated(Model({32, Hang}), {.depth_first = true}, kPatience);
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(result.violation->rule, "hang");
  EXPECT_EQ(result.violation->path.steps.back().changes.at(0).after, "32");
}

TEST(IsolatedModel, AReplayCrashesOnlyWhileTheFaultIsThere) {
  const ModelReplay replay{.steps = {"add 10", "add 1"}};
  const explore::Replayed crashed = *ReplayIsolated(Model({11, Abort}), replay);
  ASSERT_TRUE(crashed.violation);
  EXPECT_EQ(crashed.violation->rule, "crash");
  const explore::Replayed mended = *ReplayIsolated(Model({}), replay);
  EXPECT_FALSE(mended.violation);
  EXPECT_EQ(mended.path, crashed.path);
}

}  // namespace
}  // namespace dejanet
