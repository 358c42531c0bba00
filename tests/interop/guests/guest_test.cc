#include "dejanet/sim/guest/guest.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "dejanet/os/text.h"
#include "dejanet/sim/task.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;
using testing::HasSubstr;

guest::Program Probe(std::vector<std::string> words) {
  words.insert(words.begin(), "tests/interop/guests/probe");
  return {words};
}

struct Trial {
  explicit Trial(uint64_t seed = 1) : source(seed) {}

  Guest& Add(const std::string& name, const guest::Program& program, GuestOptions options = {}) {
    options.on_line = [this](std::string_view line) {
      lines.emplace_back(line);
      timed_lines.push_back(DurationText(sim.now().time_since_epoch()) + " " + lines.back());
    };
    return sim.Make<Guest>(sim, name, program, options);
  }

  Trial& Run(std::vector<std::string> words, Duration duration = 1min) {
    Add("guest", Probe(std::move(words)));
    sim.RunFor(duration);
    return *this;
  }

  std::string verdict() const {
    return sim.violation() ? sim.violation()->rule + ": " + sim.violation()->detail : "";
  }

  std::vector<std::string> lines;
  std::vector<std::string> timed_lines;
  SeededSource source;
  Sim sim{source};
};

TEST(Guest, SleepsAndReadsVirtualClocksEvenByRawSystemCalls) {
  Trial trial;
  trial.Run({"clocks"}, 50 * 24h);
  EXPECT_THAT(trial.lines, ElementsAre("1893456000", std::to_string(1893456000 + 49 * 86400)));
  EXPECT_EQ(trial.verdict(), "");
}

TEST(Guest, TimersAndAlarmsFireAtVirtualTime) {
  EXPECT_THAT(Trial().Run({"timers"}).timed_lines, ElementsAre("3.5s 3", "6s alarm", "6s left 8"));
}

TEST(Guest, IsChargedTimeForBusyWaiting) {
  EXPECT_THAT(Trial().Run({"busy-wait"}).timed_lines, ElementsAre(testing::StartsWith("2.")));
}

TEST(Guest, EchoesEveryByteHoweverItWaits) {
  std::string sent;
  for (int i = 0; sent.size() < 40'000; ++i) sent += std::to_string(i);
  for (const char* way : {"blocking", "poll", "select", "epoll"}) {
    for (uint64_t seed = 1; seed <= 4; ++seed) {
      Trial trial(seed);
      trial.sim.network().SetDefaultLink({.buffer = seed % 2 == 0 ? 64'000U : 30'000U});
      trial.Add("server", Probe({"echo", way}));
      std::string received(sent.size(), '\0');
      trial.sim.AddNode("client", [&](Node& node) {
        Spawn(node, [&](Task& task) {
          const ConnectionId server = *task.Connect("server", 7);
          ASSERT_EQ(task.Send(server, sent), Error::kNone);
          for (size_t at = 0; at < sent.size();)
            at += *task.Receive(server, std::span(received).subspan(at));
        });
      });
      trial.sim.faults().Enable({.delays = true, .splits = true});
      trial.sim.RunFor(1min);
      EXPECT_TRUE(received == sent) << way << " " << seed << " " << trial.verdict();
    }
  }
}

TEST(Guest, ReachesSimulatedNodesAndNotARealListener) {
  const int real = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* name = reinterpret_cast<sockaddr*>(&address);
  ASSERT_EQ(bind(real, name, size) + listen(real, 1) + getsockname(real, name, &size), 0);
  Trial trial;
  trial.Add("server", Probe({"echo", "blocking"}));
  EXPECT_THAT(trial.Run({"dial", std::to_string(ntohs(address.sin_port))}).lines,
              ElementsAre("No such file or directory", "Connection refused", "Connection refused",
                          "6 bytes came back"));
  EXPECT_LT(accept(real, nullptr, nullptr), 0);
  close(real);
}

// The first run of a seed loads the program, and later ones copy it.
TEST(Guest, TheSeedDecidesRandomnessAndTheOrderOfThreads) {
  for (const char* probe : {"random", "race"}) {
    std::set<std::string> outputs;
    std::vector<uint64_t> hashes;
    for (uint64_t run = 0; run < 16; ++run) {
      Trial trial(1 + run % 8);
      outputs.insert(trial.Run({probe}).lines.at(0));
      hashes.push_back(trial.sim.trace().hash());
      EXPECT_EQ(hashes.back(), hashes[run % 8]) << probe << " " << run;
    }
    EXPECT_GE(outputs.size(), 4) << probe;
  }
}

TEST(Guest, ACopyHasAllItsMemoryAndSharesNone) {
  for (const char* kind : {"shared", "wiped", "dropped"}) {
    for (int run = 0; run < 4; ++run)
      EXPECT_THAT(Trial().Run({"mapping", kind}).lines, ElementsAre("2")) << kind << " " << run;
  }
}

TEST(Guest, AThreadSpinsOnALockAndOutlivesTheMainThread) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    Trial trial(seed);
    EXPECT_THAT(trial.Run({"outlive-main"}).lines, ElementsAre("at home"));
    EXPECT_EQ(trial.verdict(), "");
  }
}

TEST(Guest, ConnectsWritesAndPeeksWithoutBlocking) {
  Trial trial;
  trial.sim.network().SetDefaultLink({.buffer = 1'000'000});
  trial.Add("server", Probe({"echo", "blocking"}));
  EXPECT_THAT(trial.Run({"bulk"}).lines,
              ElementsAre("EINPROGRESS", "connected", "EISCONN", "saw it all", "more came"));
}

TEST(Guest, AFaultIsACrashUnlessItsHandlerRecovers) {
  EXPECT_EQ(Trial().Run({"fault", "reported"}).verdict(),
            "crash: guest died: Segmentation fault; its last line was: oops");
  EXPECT_EQ(Trial().Run({"fault", "survived"}).verdict(), "");
  EXPECT_EQ(Trial().Run({"fault", "survived-masked"}).verdict(), "");
}

TEST(Guest, ThreadsWaitInVirtualTime) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    EXPECT_THAT(Trial(seed).Run({"waits"}).timed_lines,
                ElementsAre("2s not yet", "4s not yet", "5s done", "6s cancelled"));
  }
}

TEST(Guest, IsSignalledStoppedAndCrashedInAFolderThatLastsForTheRun) {
  for (int run = 0; run < 3; ++run) {
    Trial trial;
    guest::Program program = Probe({"service"});
    program.files["starts"] = "10";
    Guest& guest = trial.Add("guest", program);
    Sim& sim = trial.sim;
    sim.After(1s, [&] { guest.Signal(SIGHUP); });
    sim.After(2s, [&] { sim.faults().Crash(guest, 1s); });
    sim.After(4s, [&] { sim.faults().Stall(guest, 2s), guest.Stop(), guest.Start(); });
    sim.After(8s, [&] { guest.Signal(SIGKILL); });
    sim.RunFor(1min);
    EXPECT_THAT(trial.timed_lines,
                ElementsAre("0 start 11", "1s reload", "3s start 12", "7s bye", "7s start 13"));
    EXPECT_FALSE(guest.running());
    EXPECT_EQ(trial.verdict(), "");
  }
}

TEST(Guest, ItsOwnDeathIsAFinding) {
  EXPECT_EQ(Trial().Run({"fault", "segv"}).verdict(),
            "crash: guest died: Segmentation fault; its last line was: last words");
  EXPECT_THAT(Trial().Run({"fault", "abort"}).verdict(), HasSubstr("crash: guest died: Aborted"));
  EXPECT_THAT(Trial().Run({"fault", "sigpipe"}).verdict(), HasSubstr("crash: guest died: Broken"));
  EXPECT_THAT(Trial().Run({"fault", "exit"}).verdict(),
              HasSubstr("guest-exit: guest exited with status 3"));
}

TEST(Guest, MayBeRestartedWhenItExits) {
  Trial trial;
  trial.Add("guest", Probe({"fault", "exit"}), {.restart_after = 2s});
  trial.sim.RunFor(5s);
  trial.sim.HealAndSettle();
  EXPECT_THAT(trial.timed_lines, ElementsAre("1s last words", "4s last words"));
  EXPECT_EQ(trial.verdict(), "");
}

TEST(Guest, WhatCannotBeSimulatedIsAnErrorThatNamesTheCause) {
  const std::pair<guest::Program, const char*> cases[] = {
      {Probe({"stray", "fork"}), "clone() to start another program or process"},
      {Probe({"stray", "udp"}), "opened a UDP socket"},
      {Probe({"stray", "raw"}), "io_uring_setup(), which is not simulated"},
      {Probe({"stray", "spin"}), "spins outside the shim"},
      {Probe({"stray", "block"}), "blocks outside the shim"},
      {Probe({"stray", "print"}), "printed more than 1000000 lines"},
      {Probe({"misspelt"}), "as it started; its last line was: no such probe"},
      {{{"tests/interop/guests/static_probe"}}, "is a static binary"},
      {{{"no-such-program"}}, "no program named \"no-such-program\""},
  };
  for (const auto& [program, cause] : cases) {
    Trial trial;
    trial.sim.Waive(std::string(kGuestError));
    const Guest& guest = trial.Add("guest", program, {.restart_after = 1s});
    ASSERT_EQ(mkfifo((guest.folder() / "fifo").c_str(), S_IRWXU), 0);
    trial.sim.RunFor(1min);
    EXPECT_THAT(trial.verdict(),
                testing::AllOf(testing::StartsWith("guest-error: guest "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace dejanet
