// A user's tests, some failing on purpose, for dejanet_test_test.sh to run.

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "dejanet/core/port/storage.h"
#include "dejanet/model/specs/two_phase.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/task.h"
#include "dejanet/testing/dejanet_test.h"
#include "dejanet/testing/model_check.h"

namespace dejanet {
namespace {

void ExpectEveryMessage(Sim& sim, Qos qos) {
  const Fleet fleet(sim);
  fleet.AddBroker("broker");
  auto sensor = fleet.AddClient("sensor", {.clean_start = false});
  auto logger = fleet.AddClient("logger", {.clean_start = false});
  logger.Subscribe("temperature", qos);
  sim.RunUntilIdle();
  sim.faults().Enable({.resets = true, .partitions = true});
  sensor.PublishEvery(1s, "temperature", qos, /*count=*/30);
  sim.RunFor(1min);
  sim.HealAndSettle();
  EXPECT_EQ(logger.received().size(), 30);
}

DEJANET_TEST(Sample, Passes) { ExpectEveryMessage(sim, Qos::kExactlyOnce); }

DEJANET_TEST(Sample, LosesAMessage) { ExpectEveryMessage(sim, Qos::kAtMostOnce); }

FleetClient AddDeafLogger(Sim& sim, const Fleet& fleet) {
  fleet.AddBroker("broker");
  auto logger = fleet.AddClient("logger");
  logger.Subscribe("temprature");
  fleet.AddClient("sensor").PublishEvery(1s, "temperature", Qos::kAtLeastOnce, /*count=*/3);
  sim.faults().Enable({.disk_full = true});
  return logger;
}

DEJANET_TEST(Sample, MistypesAFilter) {
  AddDeafLogger(sim, Fleet(sim));
  sim.RunUntilIdle();
}

DEJANET_TEST(Sample, HasABystander) {
  const Fleet fleet(sim);
  fleet.judge().AddBystander(AddDeafLogger(sim, fleet));
  sim.RunUntilIdle();
}

// It counts an entry as safe once its sync has begun.
DEJANET_TEST(Sample, TrustsASyncTooSoon) {
  size_t safe = 0;
  Node& node = sim.AddNode("store", [&](Node& booted) {
    Spawn(booted, [&](Task& task) {
      Storage& disk = **task.node().loop().port().OpenStorage("entries");
      if (*disk.Size(0) < safe) sim.Fail("entry-lost", "");
      for (; sim.now() < Time(1min); task.Sleep(1s)) {
        if (!sim.BeginStep(task.node(), "append")) continue;
        const size_t end = *disk.Size(0);
        (void)disk.Write(0, end, "an entry");
        (void)disk.Sync([] {});
        task.Sleep(500us);
        safe = end + 1;
      }
    });
  });
  sim.faults().Enable({.torn_writes = true, .crash = {node}});
  sim.RunFor(1min);
  sim.HealAndSettle();
}

DEJANET_TEST(Sample, Aborts) {
  if (sim.choices().Uniform("roll", "die", 3) == 3) std::abort();
}

DEJANET_TEST(Sample, FailsInManyWays) {
  const uint64_t way = sim.choices().Uniform("way", "test", 6);
  const std::string text(1 + sim.choices().Uniform("size", "test", 1000), 'x');
  if (way == 0) {
    EXPECT_EQ(text, "#") << "\n  in " << text.size();
  } else if (way == 1) {
    EXPECT_LT(text.size(), 1);
  } else if (way == 2) {
    EXPECT_TRUE(text.empty());
  } else if (way == 3) {
    EXPECT_FALSE(text.starts_with('x'));
  }
  if (way == 4) ADD_FAILURE_AT("some/file.cc", 12) << text;
  if (way == 5) std::abort();
  if (way == 6) std::_Exit(3);
}

DEJANET_TEST(Sample, AsksForTooMuch) {
  sim.AddNode("node", [](Node& node) { node.Note(std::string(size_t{1} << 60, 'x')); });
}

DEJANET_TEST(Sample, DependsOnItsProcess) {
  sim.AddNode("node", [](Node& node) { node.Note(std::to_string(getpid())); });
}

DEJANET_TEST(Sample, KeepsStateBetweenRuns) {
  static int runs = 0;
  sim.AddNode("node", [](Node& node) { node.Note(runs++ == 0 ? "first" : "again"); });
}

DEJANET_TEST(Sample, PrintsItsSeed) {
  std::printf("draw %" PRIu64 "\n", sim.choices().Uniform("any", "test", UINT64_MAX));
  sim.Sometimes("always", true);
  sim.Sometimes("pigs fly", false);
}

TEST(Sample, ChecksModels) {
  EXPECT_TRUE(Holds(specs::TwoPhase{.must_decide = true}));
  EXPECT_TRUE(Holds(specs::TwoPhase{.may_crash = true, .must_decide = true}));
}

}  // namespace
}  // namespace dejanet
