// A peer that misbehaves costs `dejanet broker` its own connection and little memory.

#include <sys/resource.h>

#include <thread>

#include "absl/base/config.h"
#include "gmock/gmock.h"
#include "tests/interop/peer.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using mqtt::Reason;

#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
constexpr bool kMemoryIsTheBrokersOwn = false;
#else
constexpr bool kMemoryIsTheBrokersOwn = true;
#endif

class BadPeer : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(bystander.AnswersPing());
    EXPECT_TRUE(peers.Join().AnswersPing());
  }

  void ExpectGrowthBelow(size_t bytes) {
    if (!kMemoryIsTheBrokersOwn) return;
    EXPECT_LT(server.process().ResidentBytes(), memory_at_start + bytes);
  }

  Server server{Server::kOurs, kAnonymous};
  Peers peers{server.port()};
  Peer& bystander = peers.Join();
  size_t memory_at_start = server.process().ResidentBytes();
};

TEST_F(BadPeer, SendsMalformedPackets) {
  EXPECT_FALSE(peers.Open("GET / HTTP/1.1\r\n\r\n").Admitted());
  EXPECT_FALSE(peers.Open(Bytes(mqtt::Pingreq{})).Admitted());
  for (const std::string_view bytes :
       {"\x30\xff\xff\xff\xff\x01", "\x36\x01x", "\x30\x02\x7f\x7f"}) {
    Peer& peer = peers.Join();
    peer.Send(bytes);
    EXPECT_EQ(peer.Dismissal(), Reason::kMalformedPacket);
  }
}

TEST_F(BadPeer, NeverFinishesItsConnect) {
  server.Reload(std::string(kAnonymous) + "connect_timeout 1\n");
  Peer& silent = peers.Open("");
  EXPECT_FALSE(peers.Open(Bytes(mqtt::Connect{}).substr(0, 5)).Admitted());
  EXPECT_FALSE(silent.Admitted());
  server.Reload(kAnonymous);
}

TEST_F(BadPeer, ClaimsALengthThatItDoesNotSend) {
  Peer& huge = peers.Join();
  huge.Send("\x30\xff\xff\xff\x7f");
  EXPECT_EQ(huge.Dismissal(), Reason::kPacketTooLarge);
  // 14 MB each, which is within the limit.
  for (int i = 0; i < 50; ++i) peers.Join().Send("\x30\x80\x80\x80\x07some");
  EXPECT_TRUE(peers.Join().AnswersPing());
  ExpectGrowthBelow(2 << 20);
}

TEST_F(BadPeer, NeverReads) {
  Peer& deaf = peers.Join();
  for (Peer* peer : {&deaf, &bystander}) {
    peer->Send(SubscribeTo("flood"));
    ASSERT_NE(peer->Next<mqtt::Suback>(), nullptr);
  }
  deaf.StopReading();
  const std::string message = Bytes(mqtt::Publish{"flood", std::string(4096, 'x')});
  for (int round = 0; round < 100; ++round) {  // 40 MB, of which a full queue holds 4.
    for (int i = 0; i < 100; ++i) bystander.Send(message);
    for (int i = 0; i < 100; ++i) ASSERT_NE(bystander.Next<mqtt::Publish>(), nullptr);
  }
  ExpectGrowthBelow(10 << 20);
}

TEST_F(BadPeer, CannotForgeALogLine) {
  peers.Connect({.client_id = "x\nforged"}).Next<mqtt::Connack>();
  server.process().Await("forged");
  EXPECT_THAT(server.process().Output(), testing::Not(testing::HasSubstr("\nforged")));
}

TEST_F(BadPeer, UsesUpTheDescriptors) {
  constexpr int kLimit = 32;
  // UBSan needs descriptors when it first meets a type, so the broker goes through a close first.
  EXPECT_FALSE(peers.Open(Bytes(mqtt::Pingreq{})).Admitted());
  EXPECT_TRUE(bystander.AnswersPing());
  const rlimit limit{kLimit, kLimit};
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_NOFILE, &limit, nullptr), 0);
  std::vector<Peer*> crowd;
  for (int i = 0; i < kLimit + 8; ++i) crowd.push_back(&peers.Connect());
  EXPECT_TRUE(crowd.front()->Admitted());
  EXPECT_TRUE(bystander.AnswersPing());

  server.process().Await("out of file descriptors");

  const double cpu_before = server.process().CpuSeconds();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_LT(server.process().CpuSeconds() - cpu_before, 0.1) << "it spins";

  for (int i = 0; i < kLimit; ++i) crowd[i]->Close();
  EXPECT_TRUE(crowd.back()->Admitted());
}

TEST(IdleConnections, TenThousandTakeUnder4KibEach) {
  constexpr size_t kCount = 10'000;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_max < kCount + 100) GTEST_SKIP() << "the hard limit on descriptors is too low";
  // The broker starts with the usual soft limit, and has to raise it.
  limit.rlim_cur = 1024;
  setrlimit(RLIMIT_NOFILE, &limit);
  Server server(Server::kOurs, kAnonymous);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);

  Peers peers(server.port());
  Peer& first = peers.Join();
  const size_t before = server.process().ResidentBytes();
  for (size_t count = 0; count < kCount;) {
    std::vector<Peer*> batch;
    while (batch.size() < 100) {
      const std::string id = "device-" + std::to_string(count++);
      batch.push_back(&peers.Open(Bytes(mqtt::Connect{.keepalive = 600, .client_id = id}) +
                                  SubscribeTo("commands/" + id)));
    }
    for (Peer* peer : batch) ASSERT_TRUE(peer->Admitted() && peer->Next<mqtt::Suback>());
  }
  EXPECT_TRUE(first.AnswersPing());
  if (!kMemoryIsTheBrokersOwn) return;
  const size_t each = (server.process().ResidentBytes() - before) / kCount;
  std::printf("%zu bytes for each connection\n", each);
  EXPECT_LT(each, 4096);
}

}  // namespace
}  // namespace dejanet::interop
