#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "dejanet/model/explore/actor_model.h"
#include "dejanet/model/explore/check.h"
#include "dejanet/model/explore/walk.h"
#include "gtest/gtest.h"

namespace dejanet::explore {
namespace {

// Counts for ever, by ones and tens.
struct Counter {
  using State = uint64_t;
  std::vector<State> Initial() const { return {0}; }
  void Next(const State& n, Steps<State>& steps) const {
    if (n == throws_at) throw std::runtime_error("the model's own");
    for (const int amount : {1, 10}) steps.Add("add {}", amount) += amount;
  }
  void Require(Properties<State>& properties) const {
    properties.Always("allowed", [this](const State& n) { return n != forbidden; });
    properties.Reachable("huge", [](const State& n) { return n == UINT64_MAX; });
  }
  void Describe(const State& n, Facts& facts) const {
    facts.Add("tens", n / 10);
    facts.Add("ones", n % 10);
  }

  uint64_t forbidden = UINT64_MAX;
  uint64_t throws_at = UINT64_MAX;
};

TEST(Search, GivesTheShortestPathWithWhatEachStepChanged) {
  const Result result = Check(Counter{.forbidden = 11});
  ASSERT_TRUE(result.violation);
  EXPECT_TRUE(
      result.violation->path.steps ==
      std::vector<Step>({{"add 1", {{"ones", "0", "1"}}}, {"add 10", {{"tens", "0", "1"}}}}));
}

TEST(Search, NeitherPassesNorFailsAtALimit) {
  const auto limit_of = [](const Options& options) {
    const Result result = Check(Counter(), options);
    EXPECT_FALSE(result.complete || result.passed() || result.violation);
    return result.limit;
  };
  EXPECT_EQ(limit_of({.max_depth = 5}), Limit::kDepth);
  EXPECT_EQ(limit_of({.depth_first = true, .max_depth = 5}), Limit::kDepth);
  EXPECT_EQ(limit_of({.max_time = std::chrono::milliseconds(1)}), Limit::kTime);
  EXPECT_EQ(limit_of({.max_memory = 1}), Limit::kMemory);
  EXPECT_EQ(limit_of({.proceed = [](const Progress& so_far) { return so_far.states < 50; }}),
            Limit::kInterrupted);
}

TEST(Search, PassesOnExceptionsAndRefusesWhatDoesNotSuitTheModel) {
  EXPECT_THROW(Check(Counter{.throws_at = 99}, {.jobs = 2}), std::runtime_error);
  EXPECT_THROW(Check(Counter(), {.symmetry = true}), std::invalid_argument);
}

TEST(Replay, SaysWhichStepAChangedModelLacks) {
  const Replayed replayed = Replay(TypedModel<Counter>({}), 0, {"add 1", "add 2", "add 1"}, {});
  EXPECT_EQ(replayed.path.steps.size(), 1);
  EXPECT_EQ(replayed.impossible_step, "add 2");
  EXPECT_FALSE(replayed.violation);
}

// Actor 0 sends 'a' and 'b' when it first starts. Each actor logs all that happens to it.
struct Logger {
  using Message = char;
  void Step(const Event<char>& event, Effects<char>& out) {
    log += event.kind == EventKind::kMessage ? event.message : "S-TD"[static_cast<int>(event.kind)];
    if (!sends || log != "S") return;
    out.Send(1, 'a');
    out.Send(1, 'b');
  }
  void Encode(Encoder& out) const { out.Add(log); }

  bool sends = false;
  std::string log;
};

std::vector<std::string> ReceiversLogs(const LinkOptions& link, uint8_t senders_crashes) {
  ActorModel<Logger> model;
  model.Add("sender", {true}, senders_crashes);
  model.Add("receiver", {});
  model.Link(0, 1, link);
  for (const char* log : {"Sab", "Sba", "Sb", "SD", "SaD", "SaDab"})
    model.Reachable(log, 1, [log](const Logger& logger) { return logger.log == log; });
  return Check(model).reached;
}

TEST(Actors, MeetOnlyTheFaultsThatAreAskedFor) {
  using Logs = std::vector<std::string>;
  EXPECT_EQ(ReceiversLogs({}, 0), Logs({"Sab"}));
  EXPECT_EQ(ReceiversLogs({.losses = 1}, 0), Logs({"Sab", "Sb"}));
  EXPECT_EQ(ReceiversLogs({.disconnects = 1}, 0), Logs({"Sab", "SD", "SaD"}));
  EXPECT_EQ(ReceiversLogs({}, 1), Logs({"Sab", "SD", "SaD", "SaDab"}));
}

}  // namespace
}  // namespace dejanet::explore
