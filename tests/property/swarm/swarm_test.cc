#include "dejanet/scenarios/swarm/swarm.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/scenarios/swarm/flaws.h"
#include "dejanet/scenarios/swarm/probe.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

void ExpectCleanSweep(const std::string& path, uint64_t seeds) {
  const absl::StatusOr<LoadedScenario> scenario = LoadScenario(path);
  ASSERT_TRUE(scenario.ok()) << scenario.status();
  std::map<std::string, bool> marks;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    SeededSource source(seed);
    Sim sim(source);
    JudgeLoops(sim);
    scenario->run(sim);
    const Violation violation = sim.violation().value_or(Violation());
    ASSERT_EQ(violation.rule, "") << "seed " << seed << ": " << violation.detail;
    for (const auto& [name, reached] : sim.engine().Marks()) marks[std::string(name)] |= reached;
  }
  EXPECT_FALSE(marks.empty());
  for (const auto& [name, reached] : marks) EXPECT_TRUE(reached) << name;
}

TEST(Swarm, PassesAndReachesEveryMark) { ExpectCleanSweep("examples/swarm.toml", 2000); }

TEST(EventLoop, PassesAndReachesEveryMark) { ExpectCleanSweep("examples/event_loop.toml", 1000); }

class LeavingOut final : public ChoiceSource {
 public:
  LeavingOut(uint64_t seed, uint64_t first_taken) : seeded_(seed), first_taken_(first_taken) {}

  uint64_t Answer(const Question& question) override { return seeded_.Answer(question); }
  bool Takes(const Step& step) override { return step.ordinal >= first_taken_; }

 private:
  SeededSource seeded_;
  uint64_t first_taken_;
};

std::vector<std::string> StepsOf(uint64_t seed, uint64_t first_taken) {
  LeavingOut source(seed, first_taken);
  Sim sim(source);
  swarm::Script script;
  swarm::Run(sim, {.script = &script});
  std::vector<std::string> lines;
  lines.reserve(script.steps.size());
  for (const swarm::Step& step : script.steps) {
    lines.push_back(std::to_string(step.who) + " " + Describe(step.action));
  }
  return lines;
}

TEST(Swarm, LeavingStepsOutChangesNoOther) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    std::vector<std::string> all = StepsOf(seed, 1);
    const std::vector<std::string> later = StepsOf(seed, 5);
    ASSERT_LT(later.size(), all.size());
    all.erase(all.begin(), all.end() - std::ssize(later));
    EXPECT_EQ(all, later);
  }
}

TEST(Swarm, SendsAnyBrokerEveryFlawAndFraming) {
  std::set<uint32_t> flaws;
  std::set<swarm::Framing> framings;
  for (uint64_t seed = 1; seed <= 2000; ++seed) {
    SeededSource source(seed);
    Sim sim(source);
    swarm::Script script;
    swarm::Run(
        sim, {.without = swarm::kForOwnBrokerOnly, .websocket = seed % 4 == 0, .script = &script});
    ASSERT_EQ(sim.violation().value_or(Violation()).detail, "") << "seed " << seed;
    for (const swarm::ClientSetup& client : script.setup.clients) framings.insert(client.framing);
    for (const swarm::Step& step : script.steps) {
      const auto* stray = std::get_if<swarm::Misbehave>(&step.action);
      if (stray != nullptr && stray->flaw) flaws.insert(*stray->flaw);
    }
  }
  EXPECT_EQ(flaws.size(), swarm::Flaws().size());
  EXPECT_EQ(framings.size(), static_cast<size_t>(swarm::Framing::kText) + 1);
}

TEST(Swarm, NamesABrokerThatLetsNobodyIn) {
  SeededSource source(1);
  Sim sim(source);
  swarm::Run(sim, {.without = {swarm::Feature::kRealClients}, .broker = TaskBroker([](Node&) {})});
  const Violation violation = sim.violation().value_or(Violation());
  EXPECT_EQ(violation.rule, "never-accepts");
  EXPECT_EQ(violation.subject, "broker");
  EXPECT_TRUE(violation.detail.ends_with("the last time without a CONNACK")) << violation.detail;
}

TEST(Probe, DoesNotTakeAFaultyConnackForALackOfMqtt5) {
  struct Greeter final : Handler {
    void OnEvent(Connection& connection, const Event& event) override {
      const std::string_view bytes = connection.received();
      if (!Is<event::Read>(event) || bytes.empty()) return;
      constexpr size_t kVersionAt = 8;
      constexpr std::string_view kPlain("\x20\x02\0\0", 4);
      constexpr std::string_view kWithMaximumQos2("\x20\x05\0\0\x02\x24\x02", 7);
      if (bytes[0] == 0x10)
        (void)connection.Send(bytes[kVersionAt] == 5 ? kWithMaximumQos2 : kPlain);
      connection.Consume(bytes.size());
    }
  };
  const BrokerAdapter broker = TaskBroker([](Node& node) {
    EXPECT_TRUE(node.loop().Listen("", swarm::kFirstPort, node.Make<Greeter>()).ok());
  });
  CalmSource source;
  Sim sim(source);
  const auto result = swarm::Probe(sim, {{.name = "broker", .adapter = broker}}, true);
  ASSERT_TRUE(result.ok()) << result.status();
  const swarm::BrokerAbilities unanswered{.only_version = mqtt::Version::k311};
  EXPECT_EQ(result->abilities.value_or(unanswered).only_version, std::nullopt);
}

TEST(Swarm, ZerosGiveABrokerAndNothingElse) {
  CalmSource source;
  Sim sim(source);
  swarm::Run(sim);
  EXPECT_EQ(sim.node_count(), 1);
  EXPECT_FALSE(sim.violation());
}

absl::StatusOr<LoadedScenario> Load(const std::string& text) {
  return LoadScenario("s.toml", {{"s.toml", text}});
}

TEST(Swarm, MistakesInItsFileAreNamed) {
  const std::map<std::string, std::string> cases = {
      {"waive = ['slot-leek']\n[swarm]", R"(did you mean "slot-leak"?)"},
      {"waive = ['crash']\n[swarm]", R"(no run can go on after "crash")"},
      {"[swarm]\nwithout = ['will']", R"(did you mean "wills"?)"},
      {"[swarm]\n[broker.hub]", R"(the key "command" is missing)"},
      {"[swarm]\n[broker.hub]\ncommand = ['true']\npromise.denied = [{ topic = 'a#' }]",
       "expected a topic or a topic filter"},
      {"duration = '1s'\n[swarm]", "a general search draws its own world"},
      {"[swarm]\nclients = 0", "outside the limits"}};
  for (const auto& [text, cause] : cases) {
    const std::string error(Load(text).status().message());
    EXPECT_NE(error.find(cause), std::string::npos) << error;
  }
}

TEST(Waive, SilencesThatRuleAlone) {
  CalmSource source;
  Sim sim(source);
  Load("waive = ['slot-leak']\n[broker.hub]")->run(sim);
  sim.Fail("slot-leak", "");
  EXPECT_FALSE(sim.violation());
  sim.Fail("message-lost", "");
  EXPECT_TRUE(sim.violation());
}

}  // namespace
}  // namespace dejanet
