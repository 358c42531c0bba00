// The general search against a client that is not dejanet's.

#include <string>
#include <string_view>
#include <utility>

#include "dejanet/scenarios/swarm/swarm.h"
#include "dejanet/sim/drivers/run.h"
#include "dejanet/sim/task.h"
#include "gtest/gtest.h"
#include "tests/unit/client_search/toy_client.h"

namespace dejanet {
namespace {

// The first whose name begins so, or else nothing.
std::string FirstFinding(ToyBug bug, std::string_view name) {
  SetToyBug(bug);
  const swarm::Options options{
      .client = TaskClient([](Node& node) { Spawn(node, [](Task& /*task*/) { ToyMain(); }); },
                           {.reports_application_events = false, .resends = false}),
      .abilities = {.only_version = Version::k311, .max_payload_size = 128}};
  for (uint64_t seed = 1; seed <= 1000; ++seed) {
    SeededSource source(seed);
    const RunResult result = RunOnce([&](Sim& sim) { swarm::Run(sim, options); }, source);
    if (result.violation && result.violation->finding().starts_with(name)) {
      return result.violation->finding() + " in seed " + std::to_string(seed) + ": " +
             result.violation->detail;
    }
  }
  return "";
}

TEST(ClientSearch, PassesASoundClient) { EXPECT_EQ(FirstFinding(kSound, ""), ""); }

TEST(ClientSearch, NamesEachBug) {
  const std::pair<ToyBug, const char*> bugs[] = {
      {kHangsUpOnUnknownPubrel, "reconnect-loop/repeated-pubrel"},
      {kHangsUpOnRepeatedPublish, "reconnect-loop/repeated-publish"},
      {kStartsAgainAfterShortWrite, "malformed-packet"},
      {kNeverFreesPacketIds, "message-lost"},
      {kDeliversRepeats, "duplicate-or-invented/delivered-twice"},
      {kCompletesOnWriting, "completed-unacknowledged"},
      {kNeverPings, "ping-late"},
      {kNeverReconnects, "never-reconnects"}};
  for (const auto& [bug, finding] : bugs) {
    EXPECT_NE(FirstFinding(bug, finding), "") << finding;
  }
}

}  // namespace
}  // namespace dejanet
