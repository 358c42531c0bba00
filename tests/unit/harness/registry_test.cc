#include "dejanet/harness/registry.h"

#include <memory>
#include <string>
#include <vector>

#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/sim/task.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::HasSubstr;

// Makes each byte a packet, and shows who dissected it.
class Labeller final : public Dissector {
 public:
  explicit Labeller(const char* label) : label_(label) {}

  std::optional<Dissection> Next(std::string_view bytes, bool /*from_client*/) override {
    return Dissection{1, std::string(label_) + " " + bytes.front()};
  }

 private:
  const char* label_;
};

DissectorFactory OnPort7(const char* label) {
  return [label](const StreamOpening& opening) {
    return opening.port == 7 ? std::make_unique<Labeller>(label) : nullptr;
  };
}

constexpr Fault kFlood{40};

// Not in the order in which they apply.
[[maybe_unused]] const bool kRegistered =
    Register({.name = "a", .order = 99, .rules = {{"last"}}}) &&
    Register({.name = "c", .rules = {{"second"}}, .dissectors = {OnPort7("c")}}) &&
    Register(
        {.name = "b", .rules = {{"first", "S-1", "It holds."}}, .dissectors = {OnPort7("b")}}) &&
    RegisterFault(kFlood, {"flood", "water gets in"});

std::string TimelineOfSendingTo(uint16_t port) {
  const Scenario scenario = [port](Sim& sim) {
    sim.AddNode("server", [port](Node& node) {
      Spawn(node, [port](Task& task) {
        (void)task.Accept(*task.Listen(port));
        task.Sleep(std::chrono::hours(1));
      });
    });
    sim.AddNode("client", [port](Node& node) {
      Spawn(node, [port](Task& task) { (void)task.Send(*task.Connect("server", port), "xy"); });
    });
    sim.RunFor(std::chrono::seconds(1));
    sim.engine().Struck(kFlood, 0);
  };
  CalmSource source;
  return TimelineText(Play(scenario, source).timeline, std::nullopt, {});
}

TEST(Registry, ListsRulesByOrderAndNameAndNotAsTheyCame) {
  const std::vector<Rule>& rules = Registered().rules;
  EXPECT_EQ(rules[0].name, "first");
  EXPECT_EQ(rules[1].name, "second");
  EXPECT_EQ(rules.back().name, "last");
  EXPECT_EQ(DemandOf("first"), "It holds. [S-1]");
}

TEST(Registry, HoldsOnlyWhatTheProgramLinks) {
  EXPECT_NE(FindRule("never-idle"), nullptr);
  EXPECT_EQ(FindRule("message-lost"), nullptr);
  EXPECT_EQ(FindRule("hard-fault"), nullptr);
}

TEST(Registry, TheFirstDissectorInThatOrderGetsAStream) {
  EXPECT_THAT(TimelineOfSendingTo(7), testing::ContainsRegex("server +b x.*server +b y"));
  EXPECT_THAT(TimelineOfSendingTo(8), HasSubstr("2 bytes \"xy\""));
}

TEST(Registry, ARegisteredFaultShowsByItsName) {
  EXPECT_THAT(TimelineOfSendingTo(8), HasSubstr("FAULT flood"));
  EXPECT_EQ(AllFaults().back(), kFlood);
}

TEST(RegistryDeathTest, NothingCanBeRegisteredTwice) {
  EXPECT_DEATH(Register({.name = "d", .rules = {{"crash"}}}), "\"crash\" is registered twice");
  EXPECT_DEATH(Register({.name = "a"}), "\"a\" is registered twice");
  EXPECT_DEATH(RegisterFault(kFlood, {"fire"}), "");
  EXPECT_DEATH(RegisterFault(Fault{41}, {"flood"}), "");
}

TEST(RunOutcome, DoesNotDependOnARulesName) {
  CalmSource source;
  const auto outcome = [&](const Scenario& scenario) {
    return Play(scenario, source).result.outcome();
  };
  EXPECT_EQ(outcome([](Sim&) {}), RunOutcome::kPassed);
  EXPECT_EQ(outcome([](Sim& sim) { sim.Fail("out-of-memory", ""); }), RunOutcome::kRuleBroken);
  EXPECT_EQ(outcome([](Sim& sim) {
              sim.Waive("too-hard");
              sim.GiveUp("too-hard", "");
            }),
            RunOutcome::kNotSimulated);
}

}  // namespace
}  // namespace dejanet
