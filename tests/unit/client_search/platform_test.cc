// What keeps C code inside its node.

#include <sys/socket.h>
#include <unistd.h>

#include <ctime>
#include <functional>
#include <vector>

#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

extern "C" int Count();

namespace dejanet {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

TEST(Statics, AreEachNodesOwnUntilItReboots) {
  SeededSource source(1);
  Sim sim(source);
  std::vector<int> counts;
  const auto boot = [&](Node& node) {
    Spawn(node, [&](Task& /*task*/) {
      for (;; dejanet_sleep(1000)) counts.push_back(Count());
    });
  };
  Node& first = sim.AddNode("first", boot);
  sim.RunFor(500ms);
  sim.AddNode("second", boot);
  sim.RunFor(1200ms);
  first.Crash();
  first.Boot();
  sim.RunFor(900ms);
  EXPECT_THAT(counts, testing::ElementsAre(11, 11, 12, 12, 11, 13));
}

TEST(HostCalls, AreAnErrorInATaskAndNowhereElse) {
  const std::pair<const char*, std::function<void()>> calls[] = {
      {"socket", [] { close(socket(AF_UNIX, SOCK_STREAM, 0)); }},
      {"time", [] { EXPECT_GT(time(nullptr), 0); }},
      {"usleep", [] { EXPECT_EQ(usleep(1), 0); }}};
  for (const auto& each : calls) {
    SeededSource source(1);
    Sim sim(source);
    each.second();
    sim.AddNode("device", [&](Node& node) { Spawn(node, [&](Task& /*task*/) { each.second(); }); });
    sim.RunFor(1s);
    const Violation error = sim.violation().value_or(Violation());
    EXPECT_TRUE(error.is_error()) << each.first;
    EXPECT_THAT(error.detail, testing::HasSubstr(each.first));
  }
}

}  // namespace
}  // namespace dejanet
