#include <fstream>
#include <sstream>
#include <string>

#include "dejanet/core/client/client_journal.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/disk.h"
#include "dejanet/testing/dejanet_test.h"

namespace dejanet {
namespace {

// Returns whether the victim wrote that often.
bool CutPowerInAnExchange(Version version, bool publisher, uint64_t write, uint64_t seed) {
  SeededSource source(seed);
  Sim sim(source);
  const Fleet fleet(sim);
  fleet.AddBroker("broker");
  const ClientSettings settings{.version = version, .clean_start = false, .persistence = true};
  auto sensor = fleet.AddClient("sensor", settings);
  auto logger = fleet.AddClient("logger", settings);
  logger.Subscribe("t", Qos::kExactlyOnce);
  sim.RunUntilIdle();
  Node& victim = publisher ? sensor : logger;
  const uint64_t before = victim.disk().writes();
  sim.faults().CutPowerAtWrite(victim, write, 1s);
  // Large enough for a compaction.
  sensor.PublishEvery(2s, "t", Qos::kExactlyOnce, /*count=*/4, /*size=*/900);
  sim.RunFor(20s);
  sim.HealAndSettle();
  EXPECT_EQ(sim.violation().value_or(Violation()).detail, "") << write;
  EXPECT_GE(sensor.stats().published, 3);
  EXPECT_EQ(logger.received().size(), sensor.stats().published) << write;
  return victim.disk().writes() - before >= write;
}

TEST(DurableClient, APowerCutAtAnyWriteLosesAndRepeatsNothing) {
  for (const Version version : {Version::k311, Version::k5}) {
    for (const bool publisher : {true, false}) {
      for (uint64_t seed = 1; seed <= 8; ++seed) {
        uint64_t write = 1;
        while (CutPowerInAnExchange(version, publisher, write, seed)) ++write;
        EXPECT_GT(write, 8);
      }
    }
  }
}

DEJANET_TEST(DurableClients, DeliverExactlyOnceUnderEveryFault) {
  const Fleet fleet(sim);
  fleet.AddBroker("broker");
  auto sensor = fleet.AddClient("sensor", {.clean_start = false, .persistence = true});
  auto logger = fleet.AddClient("logger", {.clean_start = false, .persistence = true});
  logger.Subscribe("t", Qos::kExactlyOnce);
  sim.RunUntilIdle();
  FaultOptions faults = FaultOptions::NetworkAndClocks();
  faults.slow_disk = faults.disk_errors = faults.disk_full = faults.torn_writes = true;
  faults.crash = {sensor, logger};
  sim.faults().Enable(faults);
  sensor.PublishEvery(500ms, "t", Qos::kExactlyOnce, /*count=*/100);
  sim.RunFor(1min);
  sensor.Stop();
  sensor.Start();
  sim.HealAndSettle();
  sim.RunFor(3min);
  EXPECT_EQ(logger.received().size(), sensor.stats().published);
}

// format1.journal follows docs/journal.md byte for byte, and must always load.
TEST(DurableClient, ReadsFormat1) {
  std::ostringstream bytes;
  bytes << std::ifstream("tests/unit/scenarios/format1.journal", std::ios::binary).rdbuf();
  struct : mqtt::ClientListener {
  } listener;
  CalmSource source;
  Sim sim(source);
  Node& node = sim.AddNode("node", [](Node& /*node*/) {});
  node.disk().SetContents("session", 0, bytes.str());
  mqtt::Client client(node.loop(), {}, listener);
  mqtt::ClientJournal journal(client);
  ASSERT_EQ(journal.Open("session"), Error::kNone);
  EXPECT_EQ(client.machine().client_id(), "meter");
  EXPECT_TRUE(client.machine().inbound().Holds(9));
  std::string held;
  client.machine().outbound().ForEach([&](const mqtt::Outgoing& each) {
    held.append(each.message.payload()).append(std::to_string(each.packet_id));
    held += each.released ? "r " : each.dup ? "d " : " ";
  });
  EXPECT_EQ(held, "a1r b2d c0 ");
}

}  // namespace
}  // namespace dejanet
