#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "dejanet/sim/task.h"
#include "tests/unit/sim/two_nodes.h"

namespace dejanet {
namespace {

using Boots = TwoNodes;
using Tasks = TwoNodes;

struct Clocks : TwoNodes {
  Clocks() {
    const auto tick = [this] {
      ticks.push_back(std::chrono::round<milliseconds>(sim.now() - Time()).count());
    };
    EXPECT_TRUE(client.loop().AddTimer(seconds(1), {.repeat = true}, tick).ok());
    sim.RunFor({});
  }
  Duration WallAhead() { return client.host().WallNow() - server.host().WallNow(); }

  using Ticks = std::vector<int64_t>;
  Ticks ticks;  // True milliseconds.
};

TEST_F(Clocks, DriftMovesTimersAndBothClocks) {
  client.SetDrift(250'000);
  sim.RunFor(seconds(2));
  EXPECT_EQ(ticks, (Ticks{800, 1600}));
  EXPECT_EQ(client.Now(), At(2500));
  EXPECT_EQ(WallAhead(), milliseconds(500));
  client.SetDrift(-500'000);
  sim.RunFor(seconds(1));
  EXPECT_EQ(ticks, (Ticks{800, 1600, 3000}));
}

TEST_F(Clocks, AStepForwardFiresOnce) {
  sim.faults().StepClock(client, seconds(60));
  sim.RunFor(seconds(1));
  EXPECT_EQ(ticks, (Ticks{0, 1000}));
  EXPECT_EQ(WallAhead(), seconds(0));
}

TEST_F(Clocks, AStepBackRearms) {
  sim.RunFor(milliseconds(400));
  sim.faults().StepClock(client, seconds(-60));
  sim.RunFor(seconds(2));
  EXPECT_EQ(ticks, (Ticks{1400, 2400}));
}

TEST_F(Clocks, AWallStepLeavesTimersAlone) {
  sim.faults().StepWallClock(client, seconds(-60));
  sim.RunFor(seconds(2));
  EXPECT_EQ(ticks, (Ticks{1000, 2000}));
  EXPECT_EQ(WallAhead(), seconds(-60));
}

TEST_F(Clocks, StepsAddUpToFiftyYearsAtMost) {
  using std::chrono::years;
  for (int i = 0; i < 40; ++i) {
    sim.faults().StepWallClock(client, years(-10));
    sim.faults().StepClock(client, years(10));
  }
  EXPECT_EQ(WallAhead(), years(-50));
  EXPECT_EQ(client.Now() - sim.now(), years(50));
}

TEST_F(Clocks, AStallHoldsTimersBytesAndActions) {
  Establish();
  sim.faults().Stall(client, milliseconds(3500));
  at_server.Send("x");
  Time ran;
  client.Run([&] { ran = sim.now(); });
  sim.RunFor(seconds(5));
  EXPECT_EQ(ticks, (Ticks{1000, 4500, 5500}));
  EXPECT_EQ(at_client.last, At(4500));
  EXPECT_EQ(ran, At(4500));
}

TEST_F(Boots, MayComeJustBeforeTheTickWraps) {
  Script(Fault::kTickWrap, {100});
  sim.faults().Crash(client, seconds(1));
  sim.RunFor(milliseconds(1100));
  EXPECT_EQ(client.Now(), At(int64_t{1} << 32));
}

TEST_F(Boots, ACrashDiscardsMemoryTimersAndTheClock) {
  const auto memory = std::make_shared<int>(0);
  Node& node = sim.AddNode("node", [&](Node& booted) {
    int* firings = booted.Make<std::shared_ptr<int>>(memory).get();
    EXPECT_TRUE(booted.loop().AddTimer(seconds(2), {}, [firings] { ++*firings; }).ok());
  });
  sim.RunFor(seconds(1));
  sim.faults().Crash(node, seconds(3));
  EXPECT_EQ(memory.use_count(), 1);
  node.Run([] { FAIL(); });
  sim.RunFor(seconds(4));
  EXPECT_EQ(memory.use_count(), 2);
  EXPECT_EQ(node.Now(), At(1000));
  EXPECT_EQ(*memory, 0);
  sim.RunFor(seconds(1));
  EXPECT_EQ(*memory, 1);
}

TEST_F(Boots, ALayerMayLiveInTheNodesMemory) {
  struct Transparent final : Layer {
    Flow OnEvent(const Event&) override { return Flow::kPass; }
  };
  Establish();
  at_client.connection->PushLayer(client.Make<Transparent>());
  client.Crash();
  sim.RunUntilIdle();
  EXPECT_TRUE(at_server.closed);
}

TEST_F(Tasks, MoveMoreThanTheBuffersHold) {
  std::string sent(1 << 20, 'x');
  for (size_t i = 0; i < sent.size(); i += 997) sent[i] = static_cast<char>(i);
  std::string received;
  Error end = Error::kNone;
  Spawn(server, [&](Task& task) {
    const ConnectionId peer = *task.Accept(*task.Listen(8));
    task.Sleep(seconds(5));
    char piece[5000];
    while (end == Error::kNone) {
      const Result<size_t> count = task.Receive(peer, piece);
      received.append(piece, *count);
      end = count.error();
    }
  });
  Spawn(client, [&](Task& task) {
    EXPECT_EQ(task.Send(*task.Connect("server", 8), sent), Error::kNone);
    EXPECT_GE(sim.now(), At(5000));
  });
  sim.RunFor(seconds(10));
  EXPECT_TRUE(received == sent);
  EXPECT_EQ(end, Error::kEndOfStream);
}

TEST_F(Tasks, WaitsFailWithTheirCause) {
  std::vector<Error> errors;
  Spawn(client, [&](Task& task) {
    char byte[1];
    errors.push_back(task.Connect("server", 8).error());
    errors.push_back(task.Connect("server", 7, milliseconds(1)).error());
    errors.push_back(task.Accept(*task.Listen(1), seconds(1)).error());
    const ConnectionId id = *task.Connect("server", 7);
    errors.push_back(task.Receive(id, byte, seconds(1)).error());
    server.Crash();
    errors.push_back(task.Receive(id, byte).error());
    errors.push_back(task.Send(id, "x"));
  });
  sim.RunFor(seconds(3));
  EXPECT_EQ(errors, (std::vector{Error::kRefused, Error::kTimedOut, Error::kTimedOut,
                                 Error::kTimedOut, Error::kEndOfStream, Error::kReset}));
}

// Sleeps for ever. Its stack holds a guard that blocks once more before it counts the unwinding.
void SpawnSleeper(Node& node, int& unwound) {
  Spawn(node, [&unwound](Task& task) {
    const std::shared_ptr<void> guard(nullptr, [&](void*) {
      task.Sleep(seconds(1));
      ++unwound;
    });
    for (int naps = 0; naps < 1000; ++naps) task.Sleep(seconds(1));
    ADD_FAILURE() << "the task ran on after its node died";
  });
}

TEST_F(Tasks, ACrashUnwindsThoseThatHaveStarted) {
  int unwound = 0;
  SpawnSleeper(client, unwound);
  sim.RunFor(seconds(5));
  SpawnSleeper(client, unwound);
  client.Crash();
  EXPECT_EQ(unwound, 1);
}

TEST_F(Tasks, UnwindWhenAnExceptionDestroysTheSim) {
  int unwound = 0;
  const auto run = [&] {
    Sim inner(source);
    inner.AddNode("node", [&](Node& node) { SpawnSleeper(node, unwound); });
    inner.RunFor(seconds(5));
    throw std::runtime_error("an assertion");
  };
  EXPECT_THROW(run(), std::runtime_error);
  EXPECT_EQ(unwound, 1);
}

TEST_F(Tasks, MayCrashTheirOwnNode) {
  Spawn(client, [](Task& task) {
    task.node().Crash();
    task.Sleep(seconds(1));
    ADD_FAILURE() << "the task ran on after its node died";
  });
  sim.RunFor(seconds(5));
  EXPECT_FALSE(client.up());
}

}  // namespace
}  // namespace dejanet
