#include <algorithm>
#include <array>
#include <string>

#include "tests/unit/sim/two_nodes.h"

namespace dejanet {
namespace {

using std::chrono::minutes;
using Streams = TwoNodes;
using Connecting = TwoNodes;
using Partitions = TwoNodes;
using Deaths = TwoNodes;

TEST_F(Connecting, TakesALookupAndARoundTrip) {
  Establish({.latency = milliseconds(10)});
  EXPECT_EQ(at_server.last, At(20));
  EXPECT_EQ(at_client.last, At(30));
  EXPECT_EQ(at_client.connection->local_address(), at_server.connection->peer_address());
}

TEST_F(Connecting, ByAddress) {
  Dial("10.0.0.1");
  sim.RunUntilIdle();
  EXPECT_NE(at_server.connection, nullptr);
}

TEST_F(Connecting, FailsWithItsCause) {
  const auto outcome = [&](std::string_view host, uint16_t port) {
    at_client.error = Error::kNone;
    Dial(host, port);
    sim.RunUntilIdle();
    return at_client.error;
  };
  EXPECT_EQ(outcome("server", 8), Error::kRefused);
  EXPECT_EQ(outcome("nobody", 7), Error::kNameNotFound);
  Script(Fault::kRefusal, {1});
  EXPECT_EQ(outcome("server", 7), Error::kRefused);
  Script(Fault::kLookupFailure, {1});
  EXPECT_EQ(outcome("server", 7), Error::kNameNotFound);
  EXPECT_EQ(outcome("server", 7), Error::kNone);
  EXPECT_EQ(sim.network().stream_count(), 1);
}

TEST_F(Connecting, TimesOutWhenNothingAnswers) {
  server.CutPower();
  Dial();
  sim.RunFor(minutes(3));
  EXPECT_EQ(at_client.error, Error::kTimedOut);
  EXPECT_EQ(at_client.last, At(127'002));
}

TEST_F(Streams, LatencyJitterAndBandwidthAddUp) {
  Establish({.latency = milliseconds(10), .jitter = milliseconds(5), .bandwidth = 1000});
  source.answers["jitter"] = {3000};
  at_client.Send(std::string(100, 'x'));
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.last, At(1000 + 10 + 3 + 100));
}

TEST_F(Streams, WritesQueueForBandwidth) {
  Establish({.bandwidth = 1000});
  for (int i = 0; i < 3; ++i) {
    at_client.Send(std::string(100, 'x'));
    sim.RunFor(milliseconds(1));
  }
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.last, At(1301));
}

TEST_F(Streams, ABoundedBufferHoldsTheWriterBack) {
  Establish({.buffer = 4});
  at_server.connection->SetFull(true);
  at_client.Send("abcdefghij");
  sim.RunUntilIdle();
  EXPECT_EQ(at_client.connection->unsent(), 6);
  at_server.connection->SetFull(false);
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "abcd|efgh|ij");
}

TEST_F(Streams, AWriteIsSplit) {
  Establish();
  Script(Fault::kSplit, {1, 2});
  at_client.Send("abcdef");
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "a|bc|def");
}

TEST_F(Streams, AShortWriteLeavesTheRestUnsent) {
  Establish();
  Script(Fault::kShortWrite, {2});
  Script(Fault::kDelay, {0, 5});
  at_client.Send("abcdef");
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "ab|cdef");
}

TEST_F(Streams, LaterWritesMergeWithADelayedOne) {
  Establish();
  Script(Fault::kDelay, {50});
  at_client.Send("ab");
  sim.RunFor(milliseconds(10));
  at_client.Send("cd");
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "abcd");
  EXPECT_EQ(at_server.last, At(1051));
}

TEST_F(Streams, LossIsABackedOffRetransmission) {
  Establish();
  Script(Fault::kLoss, {2});
  at_client.Send("x");
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "x");
  EXPECT_EQ(at_server.last, At(1001 + 200 + 400));
}

TEST_F(Streams, BytesWrittenBeforeACloseArrive) {
  Establish();
  at_client.Send("bye");
  at_client.connection->Drain();
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "bye");
  EXPECT_TRUE(at_server.closed);
}

TEST_F(Streams, AResetLosesWhatIsInTransit) {
  Establish();
  at_client.Send("lost");
  sim.RunFor({});
  sim.faults().Reset(client);
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "");
  EXPECT_TRUE(at_server.closed && at_client.closed);
}

TEST_F(Streams, OnlyAWriterEverNoticesAHalfOpenLink) {
  Establish();
  sim.faults().MakeHalfOpen(client);
  at_client.Send("lost");
  sim.RunFor(minutes(14));
  EXPECT_FALSE(at_client.closed);
  sim.RunFor(minutes(60));
  EXPECT_TRUE(at_client.closed);
  EXPECT_FALSE(at_server.closed);
  sim.HealAndSettle();
  EXPECT_TRUE(at_server.closed);
  EXPECT_EQ(at_server.got, "");
}

TEST_F(Partitions, HoldBytesBothWaysUntilTheyEnd) {
  Establish();
  sim.faults().Partition(client, seconds(5));
  at_client.Send("up");
  at_server.Send("down");
  sim.RunFor(seconds(4));
  EXPECT_EQ(at_server.got + at_client.got, "");
  sim.RunFor(seconds(2));
  EXPECT_EQ(at_server.got + at_client.got, "updown");
}

TEST_F(Partitions, OneWayHoldsOneDirectionUntilHealed) {
  Establish();
  for (const auto direction : {Faults::Direction::kInbound, Faults::Direction::kOutbound}) {
    at_server.got = at_client.got = "";
    sim.faults().Partition(client, minutes(10), direction);
    at_client.Send("up");
    at_server.Send("down");
    sim.RunUntilIdle();
    EXPECT_EQ(at_server.got + at_client.got,
              direction == Faults::Direction::kInbound ? "up" : "down");
    sim.HealAndSettle();
    EXPECT_EQ(at_server.got + at_client.got, "updown");
  }
}

TEST_F(Partitions, BetweenTwoNodesSpareOthersAndMayOverlap) {
  Node& bystander = sim.AddNode("bystander", [](Node&) {});
  Establish();
  sim.faults().Partition(server, bystander, minutes(5));
  sim.faults().Partition(server, client, seconds(1));
  sim.faults().Partition(client, seconds(2));
  at_client.Send("x");
  sim.RunFor(seconds(5));
  EXPECT_EQ(at_server.last, At(3001));
}

TEST_F(Partitions, OfEveryKindEndInAnyOrder) {
  Establish();
  std::array lengths = {1, 2, 3};
  do {
    const Time start = sim.now();
    sim.faults().Partition(client, seconds(lengths[0]));
    sim.faults().Partition(server, seconds(lengths[1]));
    sim.faults().Partition(server, client, seconds(lengths[2]));
    at_client.Send("x");
    sim.RunFor(seconds(5));
    EXPECT_EQ(at_server.last - start, milliseconds(3001));
  } while (std::ranges::next_permutation(lengths).found);
}

TEST_F(Deaths, PeersHearOfACrashAtOnce) {
  Establish();
  sim.faults().Crash(server, seconds(5));
  sim.RunFor(seconds(1));
  EXPECT_TRUE(at_client.closed);
  Dial();
  sim.RunFor(seconds(1));
  EXPECT_EQ(at_client.error, Error::kRefused);
}

TEST_F(Deaths, PeersHearOfAPowerLossWhenTheyNextSend) {
  Establish();
  sim.faults().CutPower(server, seconds(5));
  sim.RunFor(minutes(60));
  EXPECT_TRUE(server.up());
  ASSERT_FALSE(at_client.closed);
  at_client.Send("x");
  sim.RunUntilIdle();
  EXPECT_TRUE(at_client.closed);
  EXPECT_EQ(at_server.got, "");
}

TEST_F(Deaths, ABlockedWriterHearsOfAPowerLossAfterTheReboot) {
  Establish({.buffer = 4});
  at_server.connection->SetFull(true);
  at_client.Send("abcdefghij");
  sim.RunUntilIdle();
  sim.faults().CutPower(server, seconds(5));
  sim.RunFor(seconds(4));
  EXPECT_FALSE(at_client.closed);
  sim.RunFor(seconds(2));
  EXPECT_TRUE(at_client.closed);
}

TEST_F(Deaths, HealingEndsAHandshakeWithANodeThatLostPower) {
  Dial();
  sim.RunFor(milliseconds(2));
  at_server.Send("greeting");
  sim.RunFor({});
  server.CutPower();
  sim.HealAndSettle();
  EXPECT_TRUE(at_client.closed);
}

struct Datagrams : TwoNodes {
  std::string Deliver() {
    Establish({}, Transport::kDatagram);
    for (const char* bytes : {"a", "b", "c"}) at_client.Send(bytes);
    sim.RunUntilIdle();
    return at_server.got;
  }
};

TEST_F(Datagrams, KeepTheirBoundaries) { EXPECT_EQ(Deliver(), "a|b|c"); }

TEST_F(Datagrams, AreLost) {
  Script(Fault::kLoss, {0, 1});
  EXPECT_EQ(Deliver(), "a|c");
}

TEST_F(Datagrams, AreDuplicated) {
  Script(Fault::kDuplicate, {0, 1});
  EXPECT_EQ(Deliver(), "a|b|b|c");
}

TEST_F(Datagrams, AreOvertaken) {
  Script(Fault::kDelay, {5});
  EXPECT_EQ(Deliver(), "b|c|a");
}

TEST_F(Datagrams, AreDroppedByAPartition) {
  sim.faults().Partition(server, seconds(5));
  Deliver();
  sim.HealAndSettle();
  EXPECT_EQ(at_server.got, "");
}

TEST_F(Streams, OneOfANodeWithItselfHasNoLatencyAndNoFaults) {
  sim.network().SetDefaultLink({.latency = milliseconds(10)});
  for (const Fault fault : {Fault::kRefusal, Fault::kLookupFailure, Fault::kDelay, Fault::kSplit})
    Script(fault, {1});
  ASSERT_TRUE(server.loop().Connect("localhost", 7, at_client).ok());
  sim.RunUntilIdle();
  sim.faults().Reset(server);
  at_client.Send("hello");
  sim.RunUntilIdle();
  EXPECT_EQ(at_server.got, "hello");
  EXPECT_EQ(at_server.last, At(0));
}

}  // namespace
}  // namespace dejanet
