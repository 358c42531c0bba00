// What code above the port may rely on. Every test runs on Linux and in the simulator, so the
// simulated sockets are known to behave like real ones.

#include <array>
#include <memory>
#include <string>

#include "dejanet/core/port/storage.h"
#include "dejanet/sim/sim.h"
#include "tests/unit/port/linux_platform.h"

namespace dejanet {
namespace {

using Reports = Platform::Reports;

class SimPlatform final : public Platform, private Schedulable {
 public:
  ~SimPlatform() override {
    host_.CloseAllSockets();
    sim_.RunUntilIdle();
  }

  Port& port() override { return host_; }
  std::span<const Readiness> Tick() override {
    sim_.RunFor(std::chrono::milliseconds(1));
    return host_.Wait({});
  }

 private:
  void OnDue() override {}

  SeededSource source_{1};
  Sim sim_{source_};
  Host host_{sim_.engine(), sim_.network(), "host", *this};
};

class PortContract : public testing::TestWithParam<std::string_view> {
 protected:
  static constexpr uint64_t kClient = 1;
  static constexpr uint64_t kServer = 2;

  static std::unique_ptr<Platform> MakePlatform() {
    if (GetParam() == "Linux") return std::make_unique<LinuxPlatform>();
    return std::make_unique<SimPlatform>();
  }

  Socket Listen(Transport transport = {}) { return Must(port.Listen(transport, "127.0.0.1", 0)); }
  Socket Dial(Socket target, Transport transport = {}) {
    const uint16_t number = port.LocalAddress(target).port;
    const Socket socket = Must(port.Connect(transport, "localhost", number, kClient));
    const Readiness outcome = platform->Outcome(kClient);
    EXPECT_TRUE(outcome.resolved && outcome.connected);
    return socket;
  }
  void Establish() {
    listener = Listen();
    client = Dial(listener);
    platform->AwaitReadable(listener);
    server = Must(port.Accept(listener));
  }
  // Waits, and gives the bytes or else the error in words.
  std::string Read(Socket socket, size_t most = 1 << 16) {
    platform->AwaitReadable(socket);
    std::string bytes(most, '\0');
    const Result<size_t> count = port.Read(socket, bytes);
    return count.ok() ? bytes.substr(0, *count) : std::string(Describe(count.error()));
  }
  // Writes until the client's socket takes no more, and gives how much that was.
  size_t FillFromClient() {
    const std::string block(1 << 16, 'x');
    size_t written = 0;
    Result<size_t> count = size_t{0};
    for (; count.ok(); count = port.Write(client, block)) written += *count;
    EXPECT_EQ(count.error(), Error::kWouldBlock);
    return written;
  }
  // Gives how much the server can read, and the error that follows.
  std::pair<size_t, std::string> EmptyIntoServer() {
    size_t read = 0;
    std::string bytes;
    while ((bytes = Read(server))[0] == 'x') read += bytes.size();
    return {read, bytes};
  }
  // The server closes with bytes unread.
  void ResetFromServer() {
    Must(port.Write(client, "unread"));
    platform->AwaitReadable(server);
    port.Close(server);
    platform->AwaitReadable(client);
  }

  Storage& OpenStorage(std::string_view name) {
    return *Must(port.OpenStorage(testing::TempDir().append(name)));
  }

  std::unique_ptr<Platform> platform = MakePlatform();
  Port& port = platform->port();
  Socket listener{};
  Socket client{};
  Socket server{};
  std::array<char, 8> room{};
};

INSTANTIATE_TEST_SUITE_P(On, PortContract, testing::Values("Linux", "Simulator"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(PortContract, ClocksAdvanceAndEntropyVaries) {
  const Time before = port.Now();
  ASSERT_TRUE(platform->Quiet());
  EXPECT_GT(port.Now(), before);
  EXPECT_GT(port.WallNow().time_since_epoch(), std::chrono::years(30));
  std::array<char, 8> other{};
  port.FillRandom(room);
  port.FillRandom(other);
  EXPECT_NE(room, other);
}

TEST_P(PortContract, BothEndsAgreeOnAddressesAndCarryBytes) {
  Establish();
  EXPECT_EQ(port.PeerAddress(client), port.LocalAddress(server));
  EXPECT_EQ(port.PeerAddress(server), port.LocalAddress(client));
  EXPECT_EQ(port.PeerAddress(listener), Address{});
  EXPECT_EQ(Must(port.Write(client, "ping")), 4);
  EXPECT_EQ(Must(port.Write(server, "pong")), 4);
  EXPECT_EQ(Read(server), "ping");
  EXPECT_EQ(Read(client), "pong");
}

TEST_P(PortContract, NothingBlocksOrIsReportedWhenIdle) {
  Establish();
  port.Watch(server, {.read = true}, kServer);
  port.Watch(listener, {.read = true}, 3);
  EXPECT_EQ(port.Read(server, room).error(), Error::kWouldBlock);
  EXPECT_EQ(port.Accept(listener).error(), Error::kWouldBlock);
  EXPECT_TRUE(platform->Quiet());
}

TEST_P(PortContract, ReadinessIsLevelTriggeredAndFollowsInterest) {
  Establish();
  Must(port.Write(client, "ab"));
  EXPECT_EQ(Read(server, 1), "a");
  EXPECT_TRUE(platform->Quiet());
  for (const Interest interest : {Interest{true, false}, {false, true}, {true, true}}) {
    port.Watch(server, interest, kServer);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const std::span<const Readiness> ready = platform->Tick();
      ASSERT_EQ(ready.size(), 1);
      EXPECT_EQ(ready[0].token, kServer);
      EXPECT_EQ((Interest{ready[0].readable, ready[0].writable}), interest);
    }
  }
  port.Close(server);
  EXPECT_TRUE(platform->Quiet());
}

TEST_P(PortContract, AFullPipePushesBackAndCloseStillDeliversIt) {
  Establish();
  const size_t written = FillFromClient();
  port.Close(client);
  EXPECT_EQ(EmptyIntoServer(), std::pair(written, std::string("end of stream")));
  EXPECT_EQ(Read(server), "end of stream");
}

TEST_P(PortContract, ClosingWithUnreadBytesLosesWhatIsUnsent) {
  Establish();
  Must(port.Write(server, "unread"));
  platform->AwaitReadable(client);
  const size_t written = FillFromClient();
  port.Close(client);
  const auto [read, ending] = EmptyIntoServer();
  EXPECT_LT(read, written);
  EXPECT_EQ(ending, Describe(Error::kReset));
}

TEST_P(PortContract, BytesThatComeAfterACloseLoseWhatIsUnsent) {
  Establish();
  const size_t written = FillFromClient();
  port.Close(client);
  Must(port.Write(server, "late"));
  ASSERT_TRUE(platform->Quiet());
  EXPECT_LT(EmptyIntoServer().first, written);
}

TEST_P(PortContract, FinishingWritingDeliversAllAndGoesOnReading) {
  Establish();
  const size_t written = FillFromClient();
  ASSERT_TRUE(port.FinishWriting(client));
  Must(port.Write(server, "late"));
  EXPECT_EQ(Read(client), "late");
  EXPECT_EQ(EmptyIntoServer(), std::pair(written, std::string("end of stream")));
  EXPECT_EQ(port.Write(client, "more").error(), Error::kReset);
}

TEST_P(PortContract, ASendAdvancesOnlyIfBytesWereOnTheirWay) {
  Establish();
  EXPECT_FALSE(port.SendIsAdvancing(client));
  FillFromClient();
  EXPECT_FALSE(port.SendIsAdvancing(client));
  port.FinishWriting(client);
  EmptyIntoServer();
  EXPECT_TRUE(port.SendIsAdvancing(client));
  EXPECT_FALSE(port.SendIsAdvancing(client));
}

TEST_P(PortContract, ABlockedWriterHearsWhenThereIsRoom) {
  Establish();
  std::string block(1 << 16, 'x');
  while (port.Write(client, block).ok()) continue;
  port.Watch(client, {.write = true}, kClient);
  EXPECT_TRUE(platform->TickUntil([&](Reports& reports) {
    (void)port.Read(server, block);
    return reports[kClient].writable;
  }));
  EXPECT_TRUE(port.Write(client, "y").ok());
}

TEST_P(PortContract, ClosingWithUnreadBytesResets) {
  Establish();
  ResetFromServer();
  EXPECT_EQ(Read(client), "connection reset");
  EXPECT_EQ(port.Write(client, "x").error(), Error::kReset);
  EXPECT_EQ(port.PeerAddress(client), port.LocalAddress(listener));
}

TEST_P(PortContract, BytesThatCameBeforeAResetCanBeRead) {
  Establish();
  Must(port.Write(server, "bye"));
  ResetFromServer();
  EXPECT_EQ(Read(client), "bye");
  EXPECT_EQ(Read(client), "connection reset");
}

TEST_P(PortContract, AResetIsNotReportedUnaskedButEndsAWaitToWrite) {
  Establish();
  ResetFromServer();
  EXPECT_TRUE(platform->Quiet());
  port.Watch(client, {.write = true}, kClient);
  const std::span<const Readiness> ready = platform->Tick();
  ASSERT_EQ(ready.size(), 1);
  EXPECT_TRUE(ready[0].writable && !ready[0].readable);
}

TEST_P(PortContract, TheFirstWriteToAClosedPeerSucceedsAndALaterOneFails) {
  Establish();
  port.Close(server);
  EXPECT_EQ(Read(client), "end of stream");
  EXPECT_TRUE(port.Write(client, "x").ok());
  EXPECT_TRUE(platform->TickUntil(
      [&](Reports&) { return port.Write(client, "x").error() == Error::kReset; }));
  EXPECT_EQ(Read(client), "end of stream");
}

TEST_P(PortContract, TheBacklogKeepsOrderAndEarlyBytes) {
  listener = Listen();
  for (const char* name : {"first", "second"}) {
    const Socket socket = Dial(listener);
    Must(port.Write(socket, name));
    port.Close(socket);
  }
  for (const char* name : {"first", "second"}) {
    platform->AwaitReadable(listener);
    EXPECT_EQ(Read(Must(port.Accept(listener))), name);
  }
}

TEST_P(PortContract, ClosingAListenerResetsItsBacklog) {
  listener = Listen();
  client = Dial(listener);
  platform->AwaitReadable(listener);
  port.Close(listener);
  EXPECT_EQ(Read(client), "connection reset");
}

TEST_P(PortContract, APortIsTakenUntilItsListenerCloses) {
  Establish();
  const uint16_t number = port.LocalAddress(listener).port;
  EXPECT_EQ(port.Listen({}, "127.0.0.1", number).error(), Error::kAddressInUse);
  port.Close(listener);
  Must(port.Write(client, "still open"));
  EXPECT_EQ(Read(server), "still open");
  Must(port.Connect({}, "localhost", number, 5));
  const Readiness outcome = platform->Outcome(5);
  EXPECT_TRUE(outcome.resolved);
  EXPECT_EQ(outcome.failure, Error::kRefused);
  EXPECT_TRUE(platform->Quiet());
  EXPECT_TRUE(port.Listen({}, "127.0.0.1", number).ok());
}

TEST_P(PortContract, AnUnknownNameFailsLater) {
  for (const Transport transport : {Transport::kStream, Transport::kDatagram}) {
    Must(port.Connect(transport, "nowhere", 1, kClient));
    const Readiness outcome = platform->Outcome(kClient);
    EXPECT_FALSE(outcome.resolved);
    EXPECT_EQ(outcome.failure, Error::kNameNotFound);
  }
}

TEST_P(PortContract, ClosingCancelsAConnect) {
  listener = Listen();
  for (const char* host : {"localhost", "127.0.0.1", "nowhere"}) {
    port.Close(Must(port.Connect({}, host, port.LocalAddress(listener).port, kClient)));
  }
  EXPECT_TRUE(platform->Quiet());
}

TEST_P(PortContract, DatagramsKeepTheirBoundsAndSender) {
  server = Listen(Transport::kDatagram);
  client = Dial(server, Transport::kDatagram);
  for (const std::string_view bytes : {"longer than the room", "", "short"}) {
    ASSERT_EQ(port.SendTo(client, bytes, port.PeerAddress(client)), Error::kNone);
  }
  Address from;
  for (const std::string_view bytes : {"longer t", "", "short"}) {
    platform->AwaitReadable(server);
    EXPECT_EQ(std::string_view(room.data(), Must(port.ReceiveFrom(server, room, from))), bytes);
    EXPECT_EQ(from, port.LocalAddress(client));
  }
  EXPECT_EQ(port.ReceiveFrom(server, room, from).error(), Error::kWouldBlock);
  EXPECT_EQ(port.SendTo(server, std::string(65508, 'x'), from), Error::kTooLarge);
  EXPECT_EQ(port.SendTo(server, std::string(65507, 'x'), from), Error::kNone);
  platform->AwaitReadable(client);
}

TEST_P(PortContract, ADatagramToNobodyIsLostWithoutAnError) {
  server = Listen(Transport::kDatagram);
  client = Dial(server, Transport::kDatagram);
  port.Close(server);
  Address from;
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(port.SendTo(client, "x", port.PeerAddress(client)), Error::kNone);
    platform->Tick();
  }
  EXPECT_EQ(port.ReceiveFrom(client, room, from).error(), Error::kWouldBlock);
}

TEST_P(PortContract, CallsOnTheWrongKindOfSocketAreInvalid) {
  Establish();
  const Socket datagrams = Listen(Transport::kDatagram);
  Address from;
  EXPECT_EQ(port.Accept(client).error(), Error::kInvalidArgument);
  EXPECT_EQ(port.Accept(datagrams).error(), Error::kInvalidArgument);
  EXPECT_EQ(port.Read(listener, room).error(), Error::kInvalidArgument);
  EXPECT_EQ(port.Read(client, {}).error(), Error::kInvalidArgument);
  EXPECT_EQ(port.Write(datagrams, "x").error(), Error::kInvalidArgument);
  EXPECT_EQ(port.ReceiveFrom(client, room, from).error(), Error::kInvalidArgument);
}

TEST_P(PortContract, StorageKeepsWhatWasWrittenForOneUserAtATime) {
  Storage& first = OpenStorage("kept");
  EXPECT_EQ(port.OpenStorage(testing::TempDir() + "kept").error(), Error::kInUse);
  EXPECT_EQ(first.Write(0, 0, "erase me"), Error::kNone);
  EXPECT_EQ(first.Write(1, 0, "01234567"), Error::kNone);
  EXPECT_EQ(first.Write(1, 8, "89abcdef"), Error::kNone);
  EXPECT_EQ(first.Erase(0), Error::kNone);
  first.Close();
  Storage& second = OpenStorage("kept");
  EXPECT_EQ(Must(second.Size(0)), 0);
  EXPECT_EQ(Must(second.Size(1)), 16);
  EXPECT_EQ(second.Read(1, 4, room), Error::kNone);
  EXPECT_EQ(std::string_view(room.data(), room.size()), "456789ab");
  second.Close();
}

TEST_P(PortContract, ASyncEndsInALaterWaitUnlessTheStorageClosesFirst) {
  Storage& storage = OpenStorage("synced");
  int done = 0;
  EXPECT_EQ(storage.Write(0, 0, "01234567"), Error::kNone);
  ASSERT_EQ(storage.Sync([&done] { ++done; }), Error::kWouldBlock);
  EXPECT_EQ(done, 0);
  EXPECT_TRUE(platform->TickUntil([&](Reports&) { return done > 0; }));
  EXPECT_EQ(storage.SyncResult(), Error::kNone);
  EXPECT_EQ(storage.Write(0, 8, "01234567"), Error::kNone);
  ASSERT_EQ(storage.Sync([&done] { ++done; }), Error::kWouldBlock);
  storage.Close();
  EXPECT_TRUE(platform->Quiet());
  EXPECT_EQ(done, 1);
}

}  // namespace
}  // namespace dejanet
