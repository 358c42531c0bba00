// The partial-order reduction against the full search, and remembered steps against steps that are
// run anew, on random protocols.

#include <cstdint>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "dejanet/model/explore/actor_model.h"
#include "gtest/gtest.h"

namespace dejanet::explore {
namespace {

constexpr uint32_t kValues = 4;

// Reacts by a random table. Passing a message on is free, so a protocol may cycle for ever. Any
// other send costs fuel, so its states are finite.
struct RandomActor {
  using Message = uint32_t;

  void Step(const Event<Message>& event, Effects<Message>& out) {
    const uint32_t cause[] = {seed, value, static_cast<uint32_t>(event.kind),
                              static_cast<uint32_t>(event.peer), event.message};
    std::minstd_rand random(FingerprintOf({reinterpret_cast<const char*>(cause), sizeof(cause)}));
    const auto below = [&](size_t n) { return static_cast<uint32_t>((random() >> 8) % n); };
    const auto send = [&] {
      const ActorId to = peers[below(peers.size())];
      out.Send(to, below(2));
    };
    value = below(kValues);
    if (event.kind == EventKind::kMessage && below(3) == 0) send();
    if (fuel > 0 && below(3) != 0) --fuel, send();
    if (below(5) == 0) out.SetTimer(0);
    if (below(5) == 0) out.CancelTimer(0);
  }
  RandomActor Durable() const { return {seed, peers, fuel}; }
  void Encode(Encoder& out) const { out.Add(fuel, value); }

  uint32_t seed;
  std::vector<ActorId> peers;
  uint32_t fuel;
  uint32_t value = 0;
};

struct Outcome {
  Result result;
  std::set<std::vector<uint32_t>> at_rest;
};

Outcome Explore(uint32_t seed, const Options& options) {
  std::mt19937 random(seed);
  const auto one_in = [&](uint32_t n) -> uint8_t { return random() % n == 0; };
  std::vector<RandomActor> actors(3 + one_in(2));
  for (RandomActor& actor : actors) actor = {static_cast<uint32_t>(random()), {}, 1};
  std::vector<std::pair<ActorId, ActorId>> links;
  for (ActorId actor = 1; actor < actors.size(); ++actor) {
    const ActorId peer = random() % actor;
    links.emplace_back(actor, peer);
    actors[actor].peers.push_back(peer);
    actors[peer].peers.push_back(actor);
  }
  ActorModel<RandomActor> model;
  for (const RandomActor& actor : actors) {
    const ActorId id = model.Add(Text(actor.seed), actor, one_in(10));
    for (uint32_t value = 0; value < kValues; ++value) {
      model.Reachable(Text(id) + "=" + Text(value), id,
                      [value](const RandomActor& it) { return it.value == value; });
    }
  }
  for (const auto& [a, b] : links) model.Link(a, b, {one_in(6), one_in(10), one_in(6)});
  Outcome outcome;
  std::mutex mutex;
  model.AtRest("noted", [&](const std::vector<RandomActor>& all) {
    std::vector<uint32_t> values;
    for (const RandomActor& actor : all) values.insert(values.end(), {actor.value, actor.fuel});
    const std::lock_guard lock(mutex);
    outcome.at_rest.insert(values);
    return true;
  });
  outcome.result = Check(model, options);
  return outcome;
}

// Every property that allows the reduction is a function of these two sets.
TEST(Reduction, KeepsEachActorsStatesAndEveryStateAtRest) {
  int reduced_protocols = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    const Outcome full = Explore(seed, {.jobs = 1, .partial_order = false});
    const Outcome reduced = Explore(seed, {.jobs = 1});
    ASSERT_TRUE(full.result.complete && reduced.result.complete);
    ASSERT_EQ(reduced.result.reached, full.result.reached) << seed;
    ASSERT_EQ(reduced.at_rest, full.at_rest) << seed;
    reduced_protocols += reduced.result.states < full.result.states;
  }
  EXPECT_GT(reduced_protocols, 30);
}

TEST(RememberedSteps, GiveTheSameStatesOnAnyNumberOfThreads) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const Outcome anew = Explore(seed, {.jobs = 1, .audit = true});
    for (const Options& options : {Options{.jobs = 3}, Options{.jobs = 2, .exact = true}}) {
      const Outcome remembered = Explore(seed, options);
      ASSERT_EQ(remembered.result.states, anew.result.states) << seed;
      ASSERT_EQ(remembered.result.transitions, anew.result.transitions) << seed;
      ASSERT_EQ(remembered.result.reached, anew.result.reached) << seed;
      ASSERT_EQ(remembered.at_rest, anew.at_rest) << seed;
    }
  }
}

}  // namespace
}  // namespace dejanet::explore
