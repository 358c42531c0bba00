// What the simulator does differently to be fast with many nodes must not show.

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "dejanet/sim/prefetch.h"
#include "tests/unit/sim/two_nodes.h"

namespace dejanet {
namespace {

using Crowds = TwoNodes;

// Counts each connection's reads. A read gives one byte at most, so sockets stay ready.
struct Sipper final : Handler {
  void OnEvent(Connection& connection, const Event& event) override {
    if (!Is<event::Read>(event)) return;
    connection.Consume(1);
    const int count = ++reads[connection.id()];
    if (count == 4 && !lagging) {
      lagging =
          std::ranges::count_if(reads, [](const auto& each) { return each.second < 2; }) > 0 ||
          reads.size() < kCrowd * 2;
    }
  }

  std::map<ConnectionId, int> reads;
  bool lagging = false;  // One connection got well ahead of another.
};

TEST_F(Crowds, SocketsThatStayReadyTakeTurns) {
  Sipper sipper;
  Node& hub = sim.AddNode("hub", [&](Node& node) {
    ASSERT_TRUE(node.loop().Listen("", 7, sipper, {.receive_cap = 1}).ok());
  });
  std::vector<Connection*> connections;
  for (size_t i = 0; i < kCrowd * 2; ++i) {
    sim.AddNode("node-" + std::to_string(i), [&](Node& node) {
      connections.push_back(*node.loop().Connect("hub", 7, at_client));
    });
  }
  sim.RunUntilIdle();
  for (Connection* connection : connections) ASSERT_TRUE(connection->Send(std::string(20, 'x')));
  sim.RunFor(milliseconds(1));

  EXPECT_FALSE(sim.violation());
  EXPECT_FALSE(sipper.lagging);
  EXPECT_FALSE(hub.host().HasReadySocket());
  ASSERT_EQ(sipper.reads.size(), connections.size());
  for (const auto& [id, count] : sipper.reads) EXPECT_EQ(count, 20);
}

TEST(Scheduler, RunsByTimeAndThenByOrderOfSchedulingWhicheverWayThatWasDone) {
  struct Target final : Schedulable {
    Target(std::vector<int>& into, int own) : ran(&into), number(own) {}
    void OnDue() override { ran->push_back(number); }

    std::vector<int>* ran;
    int number;
  };
  constexpr std::array kWays = {&Scheduler::Schedule, &Scheduler::ScheduleSoon,
                                &Scheduler::ScheduleRegular};
  Scheduler scheduler;
  scheduler.set_crowded(true);
  std::vector<int> ran;
  std::deque<Target> targets;
  std::multimap<Time, int> expected;
  for (int i = 0; i < 500; ++i) {
    const Time due = At(i / 10 + static_cast<int64_t>(Mix(1, i) % 3));
    (scheduler.*kWays[Mix(2, i) % kWays.size()])(targets.emplace_back(ran, i), due);
    expected.emplace(due, i);
  }
  for (const auto& [due, number] : expected) {
    ASSERT_TRUE(scheduler.RunNext(kNever));
    ASSERT_EQ(scheduler.now(), due);
    ASSERT_EQ(ran.back(), number);
  }
  EXPECT_FALSE(scheduler.RunNext(kNever));
}

TEST_F(Crowds, ANodesObjectsAreAlignedAndApartHoweverManyItMakes) {
  struct alignas(256) Wide {
    char byte = 0;
  };
  using Filled = std::array<char, 100>;
  std::vector<Filled*> made;
  for (char i = 0; i < 100; ++i) {
    made.push_back(&client.Make<Filled>());
    made.back()->fill(i);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(&client.Make<Wide>()) % alignof(Wide), 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(&client.Make<long double>()) % alignof(long double), 0);
  }
  for (char i = 0; i < 100; ++i) EXPECT_EQ(std::ranges::count(*made[i], i), 100);
}

}  // namespace
}  // namespace dejanet
