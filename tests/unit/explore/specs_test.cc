// Every spec, at its usual size and at others that bring out something more.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/model/specs/spec.h"
#include "dejanet/testing/model_check.h"
#include "gtest/gtest.h"

namespace dejanet::specs {
namespace {

std::unique_ptr<explore::AnyModel> Make(const std::string& name, const Values& changes = {}) {
  Values values = FindSpec(name)->UsualValues();
  for (const auto& [parameter, value] : changes) values.at(parameter) = value;
  return FindSpec(name)->make(values);
}

class EachSpec : public testing::TestWithParam<size_t> {};

TEST_P(EachSpec, HoldsAtItsUsualSize) {
  const auto model = Make(AllSpecs()[GetParam()].name);
  EXPECT_NE(model->PropertiesOf(explore::PropertyKind::kReachable), 0);
  EXPECT_TRUE(Holds(*model));
}

INSTANTIATE_TEST_SUITE_P(Specs, EachSpec, testing::Range<size_t>(0, AllSpecs().size()),
                         [](const auto& each) {
                           std::string name = AllSpecs()[each.param].name;
                           std::erase(name, '-');
                           return name;
                         });

TEST(Quota, HoldsInMqtt311) { EXPECT_TRUE(Holds(*Make("quota", {{"mqtt5", 0}, {"qos", 2}}))); }

TEST(Quota, HoldsWithoutAWindow) {
  EXPECT_TRUE(Holds(*Make("quota", {{"window", 0}, {"client_window", 1}, {"qos", 2}})));
}

TEST(Quota, HoldsWithAFullQueueAndAByteLimit) {
  EXPECT_TRUE(Holds(*Make("quota", {{"messages", 3}, {"queue", 1}, {"bytes", 1}, {"qos", 1}})));
}

TEST(Quota, HoldsWhenTheHeadOfTheQueueExpires) {
  EXPECT_TRUE(Holds(*Make("quota", {{"expiring", 1}, {"window", 1}, {"qos", 1}})));
}

TEST(Quota, HoldsWhenAClientTakesOverFromItself) {
  EXPECT_TRUE(Holds(*Make("quota", {{"half_open", 1}, {"messages", 1}, {"disconnects", 2}})));
}

TEST(Quota, HoldsWithoutItsReduction) {
  EXPECT_TRUE(Holds(*Make("quota", {{"messages", 1}}), {.partial_order = false}));
}

TEST(Quota, HasTheSameStatesInAnyOrderOfSearch) {
  const auto model = Make("quota", {{"qos", 1}});
  const explore::Result usual = explore::Search(*model, {.jobs = 3});
  const explore::Result other = explore::Search(*model, {.depth_first = true, .exact = true});
  EXPECT_EQ(other.states, usual.states);
  EXPECT_EQ(other.transitions, usual.transitions);
}

TEST(Qos2Crash, HoldsInMqtt311WithTwoCrashes) {
  EXPECT_TRUE(Holds(*Make("qos2-crash", {{"mqtt5", 0}, {"messages", 1}, {"crashes", 2}})));
}

// An audit runs every call of every machine and monitor anew, and compares those that it would have
// remembered.
TEST(MqttSpecs, HaveTheSameStatesWhenNothingIsRemembered) {
  const std::vector<std::pair<std::string, Values>> cases = {
      {"quota", {{"qos", 2}, {"window", 1}, {"expiring", 1}}},
      {"quota", {{"messages", 1}}},
      {"qos2-crash", {{"messages", 1}}},
      {"takeover", {{"messages", 0}}},
      {"backoff", {{"failures", 3}}},
      {"limiter", {{"requests", 3}}}};
  for (const auto& [name, changes] : cases) {
    SCOPED_TRACE(name);
    const auto model = Make(name, changes);
    const explore::Result anew = explore::Search(*model, {.audit = true});
    const explore::Result remembered = explore::Search(*model, {.jobs = 3});
    EXPECT_TRUE(anew.passed() && remembered.passed());
    EXPECT_EQ(remembered.states, anew.states);
    EXPECT_EQ(remembered.transitions, anew.transitions);
  }
}

uint64_t StatesOfTwoPhase(int managers, const explore::Options& options = {}) {
  const explore::Result result =
      explore::Search(*Make("two-phase", {{"managers", managers}}), options);
  EXPECT_TRUE(result.passed());
  return result.states;
}

TEST(TwoPhase, HasTheKnownNumbersOfStates) {
  EXPECT_EQ(StatesOfTwoPhase(3), 288);
  EXPECT_EQ(StatesOfTwoPhase(5, {.exact = true}), 8'832);
  EXPECT_EQ(StatesOfTwoPhase(5, {.depth_first = true}), 8'832);
  EXPECT_EQ(StatesOfTwoPhase(5, {.symmetry = true}), 314);
  EXPECT_EQ(StatesOfTwoPhase(7, {.jobs = 3}), 296'448);
  EXPECT_EQ(StatesOfTwoPhase(8), 1'745'408);
}

TEST(TwoPhase, BlocksOnlyIfTheCoordinatorCrashes) {
  EXPECT_TRUE(Holds(*Make("two-phase", {{"must_decide", 1}})));
  const explore::Result result =
      explore::Search(*Make("two-phase", {{"must_decide", 1}, {"may_crash", 1}}), {});
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(result.violation->rule, "all-decide");
  EXPECT_EQ(result.violation->path.loop_start, 4);
}

}  // namespace
}  // namespace dejanet::specs
