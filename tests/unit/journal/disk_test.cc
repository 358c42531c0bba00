#include "dejanet/sim/disk.h"

#include <gtest/gtest.h>

#include <chrono>
#include <set>
#include <string>

#include "dejanet/sim/sim.h"
#include "tests/unit/journal/counter.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// What is left of 64 synced bytes and 64 more that are not.
std::string Survivor(ChoiceSource& source, bool power_fails) {
  Sim sim(source);
  Node& node = sim.AddNode("node", [](Node& /*node*/) {});
  Storage& storage = **node.host().OpenStorage("s");
  EXPECT_EQ(node.host().OpenStorage("s").error(), Error::kInUse);
  storage.Write(0, 0, std::string(64, 's'));
  Time synced;
  EXPECT_EQ(storage.Sync([&] { synced = sim.now(); }), Error::kWouldBlock);
  sim.RunUntilIdle();
  EXPECT_EQ(synced, Time(milliseconds(1)));
  storage.Write(0, 64, std::string(64, 'u'));
  if (power_fails) {
    node.CutPower();
  } else {
    node.Crash();
  }
  EXPECT_EQ(node.disk().Contents("s", 0).substr(0, 64), std::string(64, 's'));
  return std::string(node.disk().Contents("s", 0).substr(64));
}

TEST(Disk, OnlyAPowerLossHarmsUnsyncedWrites) {
  const std::string whole(64, 'u');
  CalmSource calm;
  EXPECT_EQ(Survivor(calm, true), whole);
  std::set<std::string> outcomes;
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    SeededSource source(seed);
    EXPECT_EQ(Survivor(source, false), whole);
    outcomes.insert(Survivor(source, true));
  }
  EXPECT_TRUE(outcomes.contains("") && outcomes.contains(whole));
  EXPECT_GT(outcomes.size(), 3);
}

TEST(Disk, AJournalOnItLosesNothingConfirmedUnderEveryFault) {
  FaultCounts struck{};
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    SeededSource source(seed);
    Sim sim(source);
    uint64_t confirmed = 0;
    Node& node = sim.AddNode("node", [&](Node& booted) {
      auto& counter =
          booted.Make<Counter>(**booted.host().OpenStorage("j"), JournalOptions{.compact_at = 400});
      ASSERT_EQ(counter.journal.Open(), Error::kNone) << seed;
      ASSERT_EQ(counter.left, counter.right) << seed;
      ASSERT_GE(counter.left, confirmed) << seed;
      (void)booted.loop().AddTimer(milliseconds(10), {.repeat = true}, [&counter, &confirmed] {
        confirmed = std::max(confirmed, counter.confirmed);
        counter.Increment();
        counter.journal.Commit();
      });
    });
    sim.faults().Enable({.slow_disk = true,
                         .disk_errors = true,
                         .disk_full = true,
                         .torn_writes = true,
                         .crash = {node},
                         .every = milliseconds(200),
                         .longest = milliseconds(50)});
    sim.RunFor(seconds(5));
    sim.HealAndSettle();
    const uint64_t healed = confirmed;
    sim.RunFor(seconds(1));
    EXPECT_GT(confirmed, healed) << seed;
    for (size_t i = 0; i < struck.size(); ++i) struck[i] += sim.engine().struck()[i];
  }
  for (auto i = static_cast<size_t>(Fault::kCrash); i <= static_cast<size_t>(Fault::kDiskFull); ++i)
    EXPECT_GT(struck[i], 0) << InfoOf(static_cast<Fault>(i)).name.text();
}

}  // namespace
}  // namespace dejanet
