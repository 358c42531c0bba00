// What a guest's sockets do over a network that has distance and faults. like_linux_test.cc
// compares the rest with the real kernel.

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/interop/guests/trial.h"

namespace dejanet {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;

// The guest talks to an echo server, and `fault` strikes that at 10 s.
template <class Fault>
std::vector<std::string> Through(const char* option, const Fault& fault) {
  Trial trial;
  Guest& server = trial.Add("server", Probe({"echo", "blocking"}));
  trial.sim.After(10s, [&] { fault(trial.sim.faults(), server.node()); });
  return trial.Run({"dead-peer", option}, 10min).timed_lines;
}

void Partition(Faults& faults, Node& server) { faults.Partition(server, 60s); }

TEST(GuestSockets, KeepaliveFindsAPeerThatIsGoneAndSparesOneThatIsNot) {
  EXPECT_THAT(Through("keepalive", Partition), ElementsAre("13.003s ETIMEDOUT"));
  EXPECT_THAT(
      Through("keepalive", [](Faults& faults, Node& server) { faults.CutPower(server, 1ms); }),
      ElementsAre("10.003s ECONNRESET"));
  EXPECT_THAT(
      Through("keepalive", [](Faults& faults, Node& server) { faults.Partition(server, 1s); }),
      ElementsAre());
}

TEST(GuestSockets, BytesBackOffThroughAPartitionUntilTheirTimeIsUp) {
  // They are held from 20 s on, and the eighth retransmission comes 51 s later.
  EXPECT_THAT(Through("patient", Partition), ElementsAre("1m11.006s echoed"));
  EXPECT_THAT(Through("user-timeout", Partition), ElementsAre("27.004s ETIMEDOUT"));
}

TEST(GuestSockets, DatagramsReachOtherNodesAndANameServer) {
  Trial trial;
  trial.Add("server", Probe({"datagrams", "echo"}));
  EXPECT_THAT(trial.Run({"datagrams", "ask"}).lines,
              ElementsAre("server is 10.0.0.1", "ping came back from 7"));
}

TEST(GuestSockets, AnIpv6WildcardListenerTakesIpv4) {
  Trial trial;
  trial.Add("server", Probe({"dual-stack"}));
  EXPECT_THAT(trial.Run({"dead-peer", "patient"}, 1s).lines,
              ElementsAre("lo 127.0.0.1", "eth0 10.0.0.1", "::ffff:10.0.0.2"));
}

TEST(GuestSockets, APortIsHeldAfterACrashButNotAfterAPowerLoss) {
  for (const auto& [strike, outcome] :
       {std::pair{&Faults::Crash, "EADDRINUSE"}, std::pair{&Faults::CutPower, "bound"}}) {
    Trial trial;
    Guest& server = trial.Add("server", Probe({"no-reuse"}));
    trial.sim.After(5s, [&, how = strike] { (trial.sim.faults().*how)(server, 1s); });
    trial.Add("client", {{"/bin/bash", "-c", "exec 3<>/dev/tcp/server/7; sleep 100"}});
    trial.sim.RunFor(10s);
    EXPECT_THAT(trial.lines, ElementsAre("bound", outcome));
  }
}

TEST(GuestSockets, BacklogsBuffersAndSharedPortsHaveTheirLimits) {
  EXPECT_THAT(Trial().Run({"limits"}).lines,
              ElementsAre("a second listener: EADDRINUSE", "one that shares: 0", "2 of 4 connected",
                          "took 16384", "accept: EINVAL"));
}

}  // namespace
}  // namespace dejanet
