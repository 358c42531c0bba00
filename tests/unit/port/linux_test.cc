// What only the Linux port has: threads, descriptors, several addresses to a name, and files.

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>
#include <set>
#include <thread>

#include "dejanet/core/port/storage.h"
#include "gmock/gmock.h"
#include "tests/unit/port/linux_platform.h"

namespace dejanet {
namespace {

using std::chrono::microseconds;

std::set<int> OpenDescriptors() {
  std::set<int> open;
  for (int fd = 0; fd < 256; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) open.insert(fd);
  }
  return open;
}

uint16_t ListenOn(Port& port, std::string_view host) {
  return port.LocalAddress(Must(port.Listen({}, host, 0))).port;
}

// A lost wake hangs this test.
TEST(LinuxPort, AWakeEndsTheCurrentOrTheNextWait) {
  LinuxPlatform platform;
  platform.port().Wake();
  EXPECT_TRUE(platform.port().Wait(kForever).empty());
  std::atomic<int> asked = 0;
  std::atomic<int> seen = 0;
  constexpr int kRounds = 300;
  std::thread waker([&] {
    for (int round = 1; round <= kRounds; ++round) {
      asked = round;
      platform.port().Wake();
      seen.wait(round - 1);
    }
  });
  while (seen < kRounds) {
    platform.port().Wait(kForever);
    seen = asked.load();
    seen.notify_one();
  }
  waker.join();
}

TEST(LinuxPort, SleepsOutItsTimeoutBesideAnUnwatchedHangUp) {
  LinuxPlatform platform;
  Port& port = platform.port();
  const Socket listener = Must(port.Listen({}, "127.0.0.1", 0));
  const Socket client = Must(port.Connect({}, "127.0.0.1", port.LocalAddress(listener).port, 1));
  ASSERT_TRUE(platform.Outcome(1).connected);
  port.Close(listener);
  platform.AwaitReadable(client);
  int waits = 0;
  for (int round = 0; round < 20; ++round) {
    const Time deadline = port.Now() + microseconds(300);
    for (Time now = port.Now(); now < deadline; now = port.Now(), ++waits)
      port.Wait(deadline - now);
  }
  EXPECT_LE(waits, 45);
}

TEST(LinuxPort, TriesEachAddressInTurn) {
  LinuxPlatform platform([](const std::string&) {
    return std::vector{ParseHost("::1")[0], ParseHost("127.0.0.2")[0], ParseHost("127.0.0.1")[0]};
  });
  Port& port = platform.port();
  const Socket listener = Must(port.Listen({}, "127.0.0.1", 0));
  const Socket client = Must(port.Connect({}, "three", port.LocalAddress(listener).port, 1));
  EXPECT_TRUE(platform.Outcome(1).connected);
  EXPECT_EQ(port.PeerAddress(client), port.LocalAddress(listener));
}

TEST(LinuxPort, SpeaksIpv6) {
  LinuxPlatform platform;
  Port& port = platform.port();
  const Result<Socket> listener = port.Listen({}, "::1", 0);
  if (!listener.ok()) GTEST_SKIP() << "this machine has no IPv6 loopback";
  const Socket client = Must(port.Connect({}, "::1", port.LocalAddress(*listener).port, 1));
  EXPECT_TRUE(platform.Outcome(1).connected);
  EXPECT_EQ(port.PeerAddress(client).ip,
            (std::array<uint8_t, 16>{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
}

TEST(LinuxPort, LooksUpLocalhostWithTheSystemResolver) {
  LinuxPlatform platform(LookUpHost);
  Must(platform.port().Connect({}, "localhost", ListenOn(platform.port(), "localhost"), 1));
  EXPECT_TRUE(platform.Outcome(1).connected);
}

TEST(LinuxPort, AStuckLookupHoldsUpNothingAndIsForgottenOnceCancelled) {
  std::promise<void> release;
  LinuxPlatform platform([released = release.get_future().share()](const std::string& host) {
    if (host == "slow") released.wait();
    return KnowsOnlyLocalhost(host);
  });
  Port& port = platform.port();
  const uint16_t number = ListenOn(port, "127.0.0.1");
  const Socket slow = Must(port.Connect({}, "slow", number, 1));
  EXPECT_TRUE(platform.Quiet());
  port.Close(slow);
  ASSERT_EQ(Must(port.Connect({}, "localhost", number, 2)), slow);
  EXPECT_TRUE(platform.Outcome(2).connected);
  release.set_value();
  EXPECT_TRUE(platform.Quiet());
}

TEST(LinuxPort, DescriptorsCloseOnExecAndWithThePortAndStreamsDoNotDelay) {
  const std::set<int> before = OpenDescriptors();
  {
    LinuxPlatform platform;
    Port& port = platform.port();
    const Socket listener = Must(port.Listen({}, "127.0.0.1", 0));
    Must(port.Connect({}, "127.0.0.1", port.LocalAddress(listener).port, 1));
    platform.AwaitReadable(listener);
    Must(port.Accept(listener));
    int prompt = 0;
    for (const int fd : OpenDescriptors()) {
      if (before.contains(fd)) continue;
      EXPECT_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
      int value = 0;
      socklen_t size = sizeof(value);
      prompt += getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &value, &size) == 0 && value != 0;
    }
    EXPECT_EQ(prompt, 3);
  }
  EXPECT_EQ(OpenDescriptors(), before);
}

TEST(LinuxPort, ReportsAndSurvivesRunningOutOfDescriptors) {
  LinuxPlatform platform;
  Port& port = platform.port();
  const Socket listener = Must(port.Listen({}, "127.0.0.1", 0));
  const uint16_t number = port.LocalAddress(listener).port;
  Must(port.Connect({}, "127.0.0.1", number, 1));
  platform.AwaitReadable(listener);

  Must(PosixPort::Create());  // UBSan needs descriptors when it first meets a type.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const Error accept = port.Accept(listener).error();
  const Error listen = port.Listen({}, "127.0.0.1", 0).error();
  const Error connect = port.Connect({}, "127.0.0.1", number, 2).error();
  const Error create = PosixPort::Create().error();
  setrlimit(RLIMIT_NOFILE, &limit);

  EXPECT_THAT((std::array{accept, listen, create}), testing::Each(Error::kOutOfSockets));
  EXPECT_EQ(connect, Error::kNone);
  EXPECT_EQ(platform.Outcome(2).failure, Error::kOutOfSockets);
  EXPECT_TRUE(port.Accept(listener).ok());
}

TEST(LinuxPort, FilesArePrivateAndAMissingFolderIsNamedAsTheCause) {
  LinuxPlatform platform;
  const std::string path = testing::TempDir() + "private";
  Must(platform.port().OpenStorage(path));
  struct stat status{};
  ASSERT_EQ(stat((path + ".1").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600);
  EXPECT_EQ(platform.port().OpenStorage(path + "/missing/journal").error(), Error::kIo);
  EXPECT_EQ(platform.port().TakeErrno(), ENOENT);
}

}  // namespace
}  // namespace dejanet
