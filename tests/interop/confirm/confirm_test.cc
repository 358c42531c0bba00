// Scripts played in real time against Debian's Mosquitto and `dejanet broker`.

#include "dejanet/scenarios/confirm/confirm.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/child.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/interop/server.h"

namespace dejanet::confirm {
namespace {

using namespace std::chrono_literals;
using swarm::kBroker;
using swarm::Qos;
using swarm::Script;
using swarm::Strike;
using testing::HasSubstr;

constexpr uint32_t kReader = 0;
constexpr uint32_t kWriter = 1;
constexpr Duration kPause = 20ms;

RealBroker BrokerOf(const std::vector<std::string>& command, const std::string& conf) {
  const auto program = [=](uint16_t port) {
    return guest::Program{
        .command = command,
        .files = {{"broker.conf",
                   absl::StrCat("listener ", port, " 127.0.0.1\nallow_anonymous true\n", conf)}}};
  };
  return {.program = program};
}

RealBroker Mosquitto(const std::string& conf = "") {
  return BrokerOf({"mosquitto", "-c", "broker.conf"}, conf);
}

// Debian 12's version, whose bugs some tests rest on. Debian 13's has mended them.
bool MosquittoIsOld() {
  interop::Process help({"mosquitto", "-h"});
  help.Wait();
  return help.Output().starts_with("mosquitto version 2.0.11\n");
}

RealBroker Ours(const std::string& conf = "") {
  return BrokerOf({interop::Dejanet(), "broker", "-c", "broker.conf"}, conf);
}

RealBroker Promising(Durability durability, RealBroker broker) {
  broker.promise.durability = durability;
  return broker;
}

RealBroker Orderly(RealBroker broker) {
  broker.promise.promises.Add(Promise::kOrderlyTakeover);
  return broker;
}

struct Played {
  std::string verdict;  // The rule, "none", or the error.
  std::string timeline;
};

Played Play(const Script& script, const RealBroker& broker, PlayOptions options = {}) {
  for (int tries = 1;; ++tries) {
    Timeline timeline;
    options.observer = &timeline;
    options.grace = {};
    const absl::StatusOr<Outcome> outcome = PlayOnLinux(script, broker, options);
    if (absl::IsUnavailable(outcome.status()) && tries < 10) continue;
    if (!outcome.ok()) return {std::string(outcome.status().message())};
    const std::optional<Violation>& violation = outcome->violation;
    return {violation ? violation->rule : "none",
            TimelineText(timeline, violation, {.most_lines = 0}) +
                (violation ? violation->detail : "")};
  }
}

// Gives the timeline.
std::string Expect(const std::string& verdict, const Script& script, const RealBroker& broker,
                   const PlayOptions& options = {}) {
  const Played played = Play(script, broker, options);
  EXPECT_EQ(played.verdict, verdict) << played.timeline;
  return played.timeline;
}

swarm::ClientSetup Client(const std::string& name) {
  return {
      .name = name,
      .options = {.client_id = name, .clean_start = false, .session_expiry = swarm::kNeverExpires}};
}

// The reader subscribes, and then come `steps`.
Script ScriptOf(std::vector<swarm::Step> steps) {
  Script script{.setup = {.clients = {Client("reader"), Client("writer")}}};
  steps.insert(steps.begin(), {kReader, swarm::Subscribe{{"t"}, {.qos = Qos::kExactlyOnce}}});
  for (swarm::Step& step : steps) step.pause += kPause;
  script.steps = std::move(steps);
  return script;
}

swarm::Step Publish(const std::string& stamp, uint32_t count = 1,
                    std::optional<uint32_t> expiry = {}) {
  return {kWriter,
          swarm::Publish{{.topic = "t", .stamp = stamp, .qos = Qos::kAtLeastOnce, .expiry = expiry},
                         count}};
}

TEST(Confirm, OneAcknowledgementReleasesAWholeWindow) {
  if (!MosquittoIsOld()) GTEST_SKIP() << "needs a bug of Mosquitto 2.0.11";
  Script script = ScriptOf({Publish("m", 6), {kReader, swarm::Acknowledge{}}});
  script.setup.clients[kReader].options.limits.receive_maximum = 2;
  script.setup.clients[kReader].habits.withholds = SetOf(mqtt::PacketType::kPuback);
  Expect("window-overrun", script, Mosquitto());
  Expect("none", script, Ours());
  script.setup.clients[kReader].drift_ppm = 100;  // It does not need this.
  Expect("window-overrun", script, Mosquitto());
}

TEST(Confirm, ExpiredMessagesStallTheQueueOnResume) {
  if (!MosquittoIsOld()) GTEST_SKIP() << "needs a bug of Mosquitto 2.0.11";
  Script script = ScriptOf({{kReader, swarm::Disconnect{}},
                            Publish("stale", 2, /*expiry=*/1),
                            Publish("live"),
                            {kBroker, swarm::Wait{2100ms}},
                            {kReader, swarm::Connect{}}});
  script.setup.clients[kReader].options.limits.receive_maximum = 1;
  Expect("queue-stalled", script, Mosquitto());
  Expect("none", script, Ours());
}

TEST(Confirm, ATakeoverGivesNoReason) {
  if (!MosquittoIsOld()) GTEST_SKIP() << "needs a bug of Mosquitto 2.0.11";
  const Script script = ScriptOf({{kReader, swarm::Connect{.keeps_old_connection = true}}});
  Expect("none", script, Mosquitto());
  EXPECT_THAT(Expect("takeover-without-reason", script, Orderly(Mosquitto())),
              HasSubstr("mosquitto version 2.0.11 running"));
  Expect("none", script, Orderly(Ours()));
}

TEST(Confirm, ABrokerSavesOnARestartAndNotInACrash) {
  const auto away_during = [](const swarm::Action& action) {
    return ScriptOf({{kReader, swarm::Disconnect{}}, Publish("kept"), {kBroker, action}});
  };
  const RealBroker broker = Mosquitto("persistence true\n");
  EXPECT_THAT(
      Expect("none", away_during(swarm::Restart{}), Promising(Durability::kOnCleanStop, broker)),
      HasSubstr("broker -> reader  PUBLISH"));
  Expect("session-lost", away_during(Strike{.fault = Fault::kCrash}),
         Promising(Durability::kBeforeAcknowledging, broker));
}

// Mosquitto looks for signals only when it wakes, as a new connection makes it do.
TEST(Confirm, ABrokerThatIsStoppingIsStillReached) {
  Script script = ScriptOf({{kBroker, swarm::Restart{}}, {kWriter, swarm::Connect{}}});
  script.steps[1].pause = {};
  EXPECT_THAT(Expect("none", script, Mosquitto()), testing::Not(HasSubstr("connection refused")));
}

TEST(Confirm, FaultsBreakNoRuleOfACorrectBroker) {
  using enum Fault;
  std::vector<swarm::Step> steps;
  for (const uint32_t who : {kReader, kWriter, kBroker}) {
    for (const Fault fault : {kReset, kPartition, kStall, kCrash, kPowerLoss, kHalfOpen}) {
      steps.push_back({kReader, swarm::Connect{}});
      steps.push_back({kWriter, swarm::Connect{}});
      steps.push_back({who, Strike{.fault = fault,
                                   .length = 10ms,
                                   .moment = who == kWriter ? Strike::Moment::kInsideWrite
                                                            : Strike::Moment::kAfterReading}});
      steps.push_back(Publish(absl::StrCat("m", steps.size()), 3));
    }
  }
  const std::string timeline =
      Expect("none", ScriptOf(steps),
             Promising(Durability::kBeforeAcknowledging, Ours("persistence true\n")));
  for (const char* node : {"reader", "writer", "broker"}) {
    for (const char* fault : {"reset", "partition", "stall", "crash", "power-loss", "half-open"}) {
      EXPECT_THAT(timeline, testing::ContainsRegex(absl::StrCat(node, "[^\n]*", fault)));
    }
  }
}

TEST(Confirm, ARealClientKeepsItsJournalThroughACrash) {
  Script script = ScriptOf({{kWriter, Strike{.fault = Fault::kPartition, .length = 1h}},
                            Publish("kept"),
                            {kWriter, Strike{.fault = Fault::kCrash}}});
  script.setup.clients[kWriter].real = script.setup.clients[kWriter].durable = true;
  // The message is durable only once the real disk has taken it, which a busy one is slow to do.
  constexpr char kDelivery[] = "broker -> reader  PUBLISH";
  std::string timeline;
  for (Duration wait = 100ms; wait < 1min && timeline.find(kDelivery) == std::string::npos;
       wait *= 4) {
    script.steps[2].pause = wait;
    timeline = Expect("none", script, Ours());
  }
  EXPECT_THAT(timeline, HasSubstr(kDelivery));
}

TEST(Confirm, WhatCannotBePlayedHasNoVerdict) {
  Expect("cannot be confirmed: step 2 steps a clock",
         ScriptOf({{kBroker, Strike{.fault = Fault::kClockStep, .length = 1s}}}), Ours());
  Script script = ScriptOf({});
  Expect("cannot be confirmed: there is no program named \"no-such-broker\" on PATH", script,
         BrokerOf({"no-such-broker"}, ""));
  EXPECT_THAT(Play(script, Mosquitto("nonsense 1\n")).verdict,
              testing::AllOf(HasSubstr("before it listened"), HasSubstr("nonsense")));
  Expect("cannot be confirmed: the broker has a file that is not within its folder: a/../../b",
         script,
         {.program = [](uint16_t) { return guest::Program{{"true"}, {}, {{"a/../../b", ""}}}; }});
  script.setup.clients[kReader].drift_ppm = 100;
  Expect("cannot be confirmed: reader has a clock that drifts", script, Ours());
}

// Its first line of output is "pid N".
RealBroker MosquittoThatTellsItsPid() {
  return BrokerOf(
      {"sh", "-c",
       absl::StrCat("echo pid $$; PATH='", std::getenv("PATH"), "' exec mosquitto -c broker.conf")},
      "");
}

// Calls `action` with the broker's process id, at the first step.
class AtFirstStep final : public RunObserver {
 public:
  explicit AtFirstStep(std::function<void(pid_t)> action) : action_(std::move(action)) {}

  void OnNode(std::string_view /*name*/) override {}
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.bytes.starts_with("pid ")) pid_ = std::stoi(std::string(event.bytes.substr(4)));
    if (event.kind == TraceEvent::Kind::kStep && pid_ != 0) action_(std::exchange(pid_, 0));
  }

 private:
  std::function<void(pid_t)> action_;
  pid_t pid_ = 0;
};

TEST(Confirm, ABrokerThatDiesHasCrashed) {
  AtFirstStep killer([](pid_t broker) { kill(broker, SIGKILL); });
  RealBroker broker = MosquittoThatTellsItsPid();
  broker.promise.slack = 1h;
  const absl::StatusOr<Outcome> outcome = PlayOnLinux(ScriptOf({}), broker, {.observer = &killer});
  ASSERT_TRUE(outcome.ok() && outcome->violation) << outcome.status();
  EXPECT_EQ(outcome->violation->rule, kCrashRule);
  EXPECT_THAT(outcome->violation->detail, HasSubstr("signal 9"));
}

TEST(Confirm, ABusyMachineGivesNoVerdict) {
  if (!MosquittoIsOld()) GTEST_SKIP() << "needs a bug of Mosquitto 2.0.11";
  AtFirstStep hiccup([](pid_t) { usleep(600'000); });
  const absl::StatusOr<Outcome> outcome =
      PlayOnLinux(ScriptOf({{kReader, swarm::Connect{.keeps_old_connection = true}}}),
                  Orderly(MosquittoThatTellsItsPid()), {.observer = &hiccup});
  EXPECT_TRUE(absl::IsUnavailable(outcome.status())) << outcome.status();
}

TEST(Confirm, NothingOutlivesAPlayerThatIsKilled) {
  const interop::Folder temporary;
  const std::string folder = temporary.Path("");
  std::optional<process::Child> player;
  player.emplace(
      [&](process::Outbox& outbox) {
        setenv("TMPDIR", folder.c_str(), 1);
        AtFirstStep teller([&](pid_t broker) {
          outbox.Send(std::to_string(broker));
          outbox.Flush();
        });
        (void)PlayOnLinux(ScriptOf({{kBroker, swarm::Wait{1h}}}), MosquittoThatTellsItsPid(),
                          {.observer = &teller});
      },
      process::Child::Output::kShown);
  const std::string broker(player->Receive().value());
  const auto command_line = [&] {
    std::string line;
    std::getline(std::ifstream("/proc/" + broker + "/cmdline"), line);
    return line;
  };
  EXPECT_THAT(command_line(), HasSubstr("broker.conf"));
  EXPECT_FALSE(std::filesystem::is_empty(folder));
  player.reset();
  EXPECT_TRUE(interop::Eventually([&] { return std::filesystem::is_empty(folder); }));
  EXPECT_TRUE(interop::Eventually([&] { return command_line().empty(); }));
}

}  // namespace
}  // namespace dejanet::confirm
