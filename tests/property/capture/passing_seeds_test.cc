// What passes where each party's reads are seen must pass on the wire too.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "dejanet/harness/report/capture.h"
#include "dejanet/os/files.h"
#include "dejanet/os/temp_folder.h"
#include "dejanet/scenarios/capture/judge.h"
#include "dejanet/scenarios/swarm/swarm.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using swarm::Feature;

uint64_t SeedCount() {
  const char* count = std::getenv("DEJANET_CAPTURES");
  return count != nullptr ? std::stoull(count) : 300;
}

// Returns how many connections were judged.
uint64_t JudgeCaptures(const swarm::Options& search, const capture::Options& judging) {
  const TempFolder folder("dejanet-captures");
  const std::string path = folder.path() / "seed.pcap";
  uint64_t connections = 0;
  for (uint64_t seed = 1; seed <= SeedCount(); ++seed) {
    Capture capture;
    SeededSource source(seed);
    EXPECT_FALSE(RunOnce([&](Sim& sim) { swarm::Run(sim, search); }, source, &capture).violation);
    EXPECT_TRUE(WriteWholeFile(path, capture.Bytes()).ok());
    const capture::Report report = capture::Judge(path, judging).value();
    for (const capture::Finding& finding : report.findings) {
      ADD_FAILURE() << "seed " << seed << ", frame " << finding.frames.front() << ", "
                    << finding.violation.rule << ": " << finding.violation.detail;
    }
    connections += report.coverage.counts.front().second;
  }
  return connections;
}

// Scripted peers break rules on purpose, so only our side is looked at.
TEST(Captures, OfOurBrokerHaveNoFinding) {
  EXPECT_GT(JudgeCaptures({.without = {Feature::kScriptedBroker}}, {.judges_clients = false}),
            SeedCount());
}

TEST(Captures, OfPeersThatKeepTheRulesHaveNoFindingAtEitherEnd) {
  const swarm::Options lawful{.without = {Feature::kScriptedBroker, Feature::kIllegal,
                                          Feature::kOddities, Feature::kWithholding}};
  EXPECT_GT(JudgeCaptures(lawful, {}), SeedCount());
}

}  // namespace
}  // namespace dejanet
