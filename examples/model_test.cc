// Two small models for the checker. docs/model-checking.md goes through them.

#include <cstdint>
#include <vector>

#include "dejanet/model/explore/actor_model.h"
#include "dejanet/testing/model_check.h"
#include "gtest/gtest.h"

namespace {

namespace explore = dejanet::explore;

// A sender has two slots for messages in flight, and a reconnect may come at any time.
struct Window {
  struct State {
    uint8_t free_slots = 2;
    uint8_t in_flight = 0;
  };

  std::vector<State> Initial() const { return {State()}; }

  void Next(const State& state, explore::Steps<State>& steps) const {
    if (state.free_slots > 0) {
      State& next = steps.Add("send");
      --next.free_slots;
      ++next.in_flight;
    }
    if (state.in_flight > 0) {
      State& next = steps.Add("acknowledge");
      ++next.free_slots;
      --next.in_flight;
    }
    steps.AddOptional("reconnect").free_slots = recounts ? 2 - state.in_flight : 2;
  }

  void Require(explore::Properties<State>& properties) const {
    properties.Always("within-window", [](const State& s) { return s.in_flight <= 2; });
    properties.Reachable("full", [](const State& s) { return s.in_flight == 2; });
  }

  void Describe(const State& state, explore::Facts& facts) const {
    facts.Add("free slots", state.free_slots);
    facts.Add("in flight", state.in_flight);
  }

  bool recounts = true;
};

TEST(Window, HoldsAcrossReconnects) { EXPECT_TRUE(dejanet::Holds(Window())); }

TEST(Window, IsOverrunIfAReconnectRefillsIt) {
  const explore::Result result = explore::Check(Window{.recounts = false});
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(result.violation->path.steps.size(), 4);
}

// Stop and wait: the sender repeats a number until the receiver echoes it.
struct Party {
  using Message = int;
  static constexpr explore::ActorId kSender = 0;
  static constexpr explore::ActorId kReceiver = 1;
  static constexpr int kMessages = 3;

  void Step(const explore::Event<int>& event, explore::Effects<int>& out) {
    const bool is_message = event.kind == explore::EventKind::kMessage;
    if (is_message && event.message == done) ++done;
    if (id == kReceiver) {
      if (is_message) out.Send(kSender, event.message);
    } else if (!is_message && done < kMessages) {
      out.Send(kReceiver, done);
      out.SetTimer(0);
    }
  }
  Party Durable() const { return *this; }
  void Encode(explore::Encoder& out) const { out.Add(done); }

  explore::ActorId id;
  int done = 0;
};

TEST(StopAndWait, DeliversEverythingDespiteFaults) {
  explore::ActorModel<Party> model;
  model.Add("sender", {Party::kSender});
  model.Add("receiver", {Party::kReceiver}, /*crashes=*/1);
  model.Link(Party::kSender, Party::kReceiver, {.losses = 1, .disconnects = 1, .backlog = 2});
  model.Always("never-ahead", [](const auto& all) { return all[0].done <= all[1].done; });
  model.Eventually("finished", [](const auto& all) { return all[0].done == Party::kMessages; });
  EXPECT_TRUE(dejanet::Holds(model));
}

}  // namespace
