// Steps that repeat, runs that start old, and the leaks that they show.

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/broker/broker.h"
#include "dejanet/core/journal/journal.h"
#include "dejanet/scenarios/swarm/play.h"
#include "dejanet/sim/disk.h"
#include "gtest/gtest.h"

namespace dejanet::swarm {
namespace {

using enum Repetition::Names;

class Notes final : private TraceObserver {
 public:
  explicit Notes(Sim& sim) { sim.trace().Watch(*this); }

  // Empty if none begins so.
  std::string Last(std::string_view start) const {
    const auto found = std::find_if(notes_.rbegin(), notes_.rend(), [&](const std::string& note) {
      return note.starts_with(start);
    });
    return found == notes_.rend() ? "" : *found;
  }

 private:
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.kind == TraceEvent::Kind::kNote) notes_.emplace_back(event.bytes);
  }

  std::vector<std::string> notes_;
};

// A correct broker, but for what `keep` does for each of its first `most` connections.
BrokerAdapter Keeping(uint32_t most, void (*keep)(Node&)) {
  struct Keeper final : mqtt::BrokerListener {
    void OnEvent(const Connection& /*connection*/, const Event& event) override {
      if (Is<event::Accept>(event)) on_accept();
    }

    std::function<void()> on_accept;
  };
  return TaskBroker([=](Node& node) {
    auto& keeper = node.Make<Keeper>();
    keeper.on_accept = [=, &node, count = 0U]() mutable {
      if (++count <= most) keep(node);
    };
    mqtt::BrokerSettings settings;
    settings.allow_anonymous = true;
    settings.memory_limit = 0;
    EXPECT_TRUE(node.Make<mqtt::Broker>(node.loop(), settings, &keeper).Start().ok());
  });
}

void KeepMemory(Node& node) { node.Make<std::array<char, 16>>(); }
void KeepTimer(Node& node) {
  EXPECT_TRUE(node.loop().AddTimer(24h, {}, [] {}).ok());
}

class Repeating : public testing::Test {
 protected:
  static constexpr uint32_t kWriter = 0;
  static constexpr uint32_t kReader = 1;

  // Returns the finding, if any.
  std::string Played(const std::vector<Step>& steps, const BrokerAdapter& broker = OwnBroker()) {
    Script script{.steps = steps};
    for (const char* name : {"writer", "reader"}) {
      script.setup.clients.push_back(
          {.name = name,
           .options = {.client_id = name, .clean_start = false, .session_expiry = kNeverExpires}});
    }
    Play(sim_, script, {.broker = broker}, {});
    return sim_.violation() ? sim_.violation()->rule + ": " + sim_.violation()->detail : "";
  }

  static Step Reconnects() { return {kWriter, Connect{}, 20ms, {20}}; }
  static Step Publishes(uint32_t rounds) {
    return {
        kWriter, Publish{{.topic = "a", .stamp = "m", .qos = Qos::kAtLeastOnce}}, 20ms, {rounds}};
  }
  static Step Subscribes() { return {kReader, Subscribe{{"a"}, {.qos = Qos::kAtLeastOnce}}, 20ms}; }

  CalmSource source_;
  Sim sim_{source_};
  Notes& notes_ = sim_.Make<Notes>(sim_);
};

TEST_F(Repeating, FindsMemoryThatEachConnectionLeaves) {
  const std::string finding = Played({Reconnects()}, Keeping(UINT32_MAX, KeepMemory));
  EXPECT_TRUE(finding.starts_with("resource-grows: broker held more memory")) << finding;
}

TEST_F(Repeating, FindsTimersThatEachConnectionLeaves) {
  const std::string finding = Played({Reconnects()}, Keeping(UINT32_MAX, KeepTimer));
  EXPECT_TRUE(finding.starts_with("resource-grows: broker held more timers")) << finding;
}

TEST_F(Repeating, PassesACacheThatLevelsOff) {
  EXPECT_EQ(Played({Reconnects()}, Keeping(UINT16_MAX, KeepMemory)), "");
  EXPECT_TRUE(notes_.Last("goes on").starts_with("goes on to round 163840,"));
}

TEST_F(Repeating, TakesNoMoreRoundsIfNothingGrows) {
  EXPECT_EQ(Played({Reconnects(), {kWriter, Subscribe{{"a/#"}}, 20ms, {100, kFleeting}}}), "");
  EXPECT_EQ(notes_.Last("goes on"), "");
  EXPECT_EQ(notes_.Last("stops after"), "");
}

TEST_F(Repeating, AQueueIsNoLeak) {
  EXPECT_EQ(Played({Subscribes(), {kReader, Disconnect{}, 20ms}, Publishes(100)}), "");
  EXPECT_EQ(notes_.Last("goes on"), "");
}

TEST_F(Repeating, SparesABrokerThatNamesNoLimitOnItsQueues) {
  EXPECT_EQ(Played({Subscribes(), {kReader, Disconnect{}, 20ms}, Publishes(5000)},
                   Keeping(0, KeepMemory)),
            "");
  EXPECT_EQ(notes_.Last("stops after"), "stops after round 112");
}

TEST_F(Repeating, StopsWhenNothingAnswers) {
  const Step cut_off{kBroker, Strike{.fault = Fault::kPartition, .length = 40s}, 20ms};
  EXPECT_EQ(Played({Publishes(1), cut_off, Publishes(5000)}), "");
  EXPECT_EQ(notes_.Last("stops after"), "stops after round 16");
}

// A seed, but for the answers that it is given, by the name of a feature or a draw's purpose.
class Steered final : public ChoiceSource {
 public:
  Steered(uint64_t seed, std::map<std::string_view, uint64_t> answers)
      : seeded_(seed), answers_(std::move(answers)) {}

  uint64_t Answer(const Question& question) override {
    const bool is_feature = question.purpose.text() == "feature";
    const auto found = answers_.find((is_feature ? question.owner : question.purpose).text());
    return found != answers_.end() ? found->second : seeded_.Answer(question);
  }

 private:
  SeededSource seeded_;
  std::map<std::string_view, uint64_t> answers_;
};

std::vector<Step> RepeatedSteps(Sim& sim, uint32_t most_steps = 40) {
  Script script;
  Run(sim, {.most_steps = most_steps, .script = &script});
  EXPECT_EQ(sim.violation().value_or(Violation()).detail, "");
  std::erase_if(script.steps, [](const Step& step) { return step.repetition.rounds == 1; });
  return script.steps;
}

TEST(DeepSeeds, PassAndRepeatEachKindOfStep) {
  const std::map<std::string_view, std::set<std::string_view>> expected = {
      {"repeats", {"connect", "misbehave", "publish", "subscribe"}},
      {"old-age", {"connect", "publish", "subscribe"}}};
  for (const auto& [feature, all] : expected) {
    std::set<std::string_view> kinds;
    for (uint64_t seed = 1; seed <= 200; ++seed) {
      SCOPED_TRACE(seed);
      Steered source(seed, {{feature, 1}, {"wraparound", 0}});
      Sim sim(source);
      for (const Step& step : RepeatedSteps(sim)) kinds.insert(KindOf(step.action));
    }
    EXPECT_EQ(kinds, all) << feature;
  }
}

TEST(DeepSeeds, WraparoundSendsMoreMessagesThanThereAreIdsAndShrinksByItsCount) {
  const std::map<uint64_t, uint32_t> rounds_by_answer = {{9, 10}, {999, 1000}, {500'000, 66'001}};
  for (const auto& [answer, rounds] : rounds_by_answer) {
    Steered source(1, {{"old-age", 1}, {"wraparound", 1}, {"rounds", answer}});
    Sim sim(source);
    const Notes& notes = sim.Make<Notes>(sim);
    const std::vector<Step> steps = RepeatedSteps(sim, /*most_steps=*/3);
    ASSERT_EQ(steps.size(), 1);
    EXPECT_EQ(steps[0].repetition.rounds, rounds);
    EXPECT_EQ(notes.Last("stops after"), "");
  }
}

TEST(DeepSeeds, AnOldJournalIsAboutToCompact) {
  constexpr uint64_t kJournal = 6;
  constexpr size_t kCompactsAt = JournalOptions().compact_at;
  for (const uint64_t short_by : {0, 40}) {
    Steered source(1, {{"old-age", 1},
                       {"wraparound", 0},
                       {"history", kJournal},
                       {"short-by", short_by},
                       {"subscribes", 0},
                       {"disk-faults", 0}});
    Sim sim(source);
    ASSERT_EQ(RepeatedSteps(sim, /*most_steps=*/3).size(), 1);
    size_t longest = 0;
    for (const int bank : {0, 1}) {
      const std::string_view bytes = sim.node(0).disk().Contents(mqtt::JournalNameOf({}), bank);
      longest = std::max(longest, bytes.find_last_not_of(std::string_view("\0\xFF", 2)) + 1);
    }
    EXPECT_LT(longest, kCompactsAt);
    EXPECT_GT(longest, kCompactsAt - 2000);
  }
}

}  // namespace
}  // namespace dejanet::swarm
