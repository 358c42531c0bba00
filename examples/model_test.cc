// Four small models for the checker. docs/model-checking.md goes through them.

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "dejanet/harness/report/counterexample.h"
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

// A meter reports one reading, and repeats it after a disconnect until it has a receipt.
struct Reading {
  int id = 0;
  int litres = 0;
};
struct Receipt {};
using Packet = std::variant<Reading, Receipt>;

struct Meter {
  using Message = Packet;
  void Step(const explore::Event<Packet>& event, explore::Effects<Packet>& out) {
    if (event.kind == explore::EventKind::kMessage) done = true;
    if (!done) out.Send(1, Reading{.id = 1, .litres = 5});
  }

  bool done = false;
};

struct Ledger {
  using Message = Packet;
  void Step(const explore::Event<Packet>& event, explore::Effects<Packet>& out) {
    if (event.kind != explore::EventKind::kMessage) return;
    const Reading reading = std::get<Reading>(event.message);
    if (reading.id != last_id || !checks_ids) total += reading.litres;
    last_id = reading.id;
    out.Send(event.peer, Receipt());
  }
  void Encode(explore::Encoder& out) const { out.Add(last_id, total); }

  bool checks_ids = true;
  int last_id = 0;
  int total = 0;
};

auto Billing(bool checks_ids) {
  explore::ActorModel<Meter, Ledger> model;
  const auto meter = model.Add("meter", Meter());
  const auto ledger = model.Add("ledger", Ledger{checks_ids});
  model.Link(meter, ledger, {.disconnects = 1});
  model.Always("billed-once", ledger, [](const Ledger& it) { return it.total <= 5; });
  model.AtRest("billed", [=](const auto& all) { return all[meter].done && all[ledger].total > 0; });
  return model;
}

TEST(Billing, CountsEachReadingOnce) { EXPECT_TRUE(dejanet::Holds(Billing(true))); }

TEST(Billing, CountsTwiceWithoutIds) {
  const explore::Result result = explore::Check(Billing(false));
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(dejanet::PathText(result.violation->path, {}), R"(      at the start
        meter done: no
        ledger checks_ids: no
        ledger last_id: 0
        ledger total: 0
        meter to ledger: Reading{id=1, litres=5}
   1  ledger receives from meter
        ledger last_id: 0 -> 1
        ledger total: 0 -> 5
        meter to ledger: Reading{id=1, litres=5} -> none
        ledger to meter: Receipt{}
   2  ledger and meter are disconnected
        meter to ledger: Reading{id=1, litres=5}
        ledger to meter: Receipt{} -> none
   3  ledger receives from meter
        ledger total: 5 -> 10
        meter to ledger: Reading{id=1, litres=5} -> none
        ledger to meter: Receipt{}
)");
}

// Each of two workers notes up to three jobs.
struct Workshop {
  struct State {
    void Encode(explore::Encoder& out) const { out.Add(logs); }
    std::array<explore::Part<std::string>, 2> logs;
  };

  std::vector<State> Initial(explore::PartStore& parts) const {
    const auto empty = parts.Add("log", std::string());
    return {{{empty, empty}}};
  }

  void Next(const State& state, explore::Steps<State>& steps) const {
    for (const int worker : {0, 1}) {
      if (state.logs[worker]->size() == 3) continue;
      for (const char* job : {"a", "b"}) {
        State& next = steps.Add("worker {} does {}", worker, job);
        next.logs[worker].Apply([](std::string& log, const char* done) { log += done; }, job);
      }
    }
  }

  void Require(explore::Properties<State>& properties) const {
    properties.Reachable("mixed", [](const State& s) { return *s.logs[0] == "aba"; });
  }
};

TEST(Workshop, PassesAnAudit) { EXPECT_TRUE(dejanet::Holds(Workshop(), {.audit = true})); }

}  // namespace
