#include "dejanet/scenarios/scenario_file.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/spec.h"
#include "dejanet/sim/drivers/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

absl::StatusOr<LoadedScenario> Load(const std::string& text) {
  return LoadScenario("s.toml", {{"s.toml", text}});
}

std::string ErrorOf(const absl::StatusOr<LoadedScenario>& loaded) {
  return std::string(loaded.status().message());
}

// "rule: detail", or nothing if it passes.
std::string Verdict(const absl::StatusOr<LoadedScenario>& loaded, uint64_t seed = 1) {
  if (!loaded.ok()) return ErrorOf(loaded);
  const RunResult result = RunSeed(loaded->run, seed);
  return result.violation ? result.violation->rule + ": " + result.violation->detail : "";
}

uint64_t HashOf(const absl::StatusOr<LoadedScenario>& loaded) {
  EXPECT_EQ(ErrorOf(loaded), "");
  return loaded.ok() ? RunSeed(loaded->run, 1).summary.trace_hash : 0;
}

std::string Example(const std::string& name) { return ReadTextFile("examples/" + name).value(); }

TEST(ScenarioErrors, NameTheLineAndTheCause) {
  // Each follows three lines, the last of which opens [clients.dev].
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"keepalve = '1s'", R"(4: unknown key "keepalve"; did you mean "keepalive"?)"},
      {"publish = { topc = 't' }", R"(4: unknown key "topc"; did you mean "topic"?)"},
      {"publish = { qos = 1 }", R"(4: publish: the key "topic" is missing)"},
      {"keepalive = 30", "4: keepalive: expected a duration with its unit"},
      {"keepalive = '30'", R"(4: keepalive: "30" is not a duration)"},
      {"keepalive = '1500ms'", "4: keepalive: expected whole seconds"},
      {"clean_start = 'no'", "4: clean_start: expected true or false, not a string"},
      {"version = '3.1'", R"(4: version: unknown value "3.1"; did you mean "3.1.1"?)"},
      {"version = []", "4: version: the list is empty"},
      {"count = 1000000000", "4: count: 1000000000 is outside the limits of 1 to 1000000"},
      {"count = 1000000", "3: dev: 1000001 nodes are over the limit of 1000000"},
      {"publish = { topic = 't', every = '1ns' }",
       R"(4: every: "1ns" is under the limit of 100us)"},
      {"count = 9999\npublish = { topic = 't', every = '1ms' }",
       "5: publish: the run would be over"},
      {"publish = { topic = 't', every = '1h' }", "4: publish: the first message is due after"},
      {"publish = { topic = 't', qos = 3 }", "4: qos: 3 is outside the limits of 0 to 2"},
      {"publish = { topic = 't', size = '5KX' }", R"(4: size: "5KX" is not a size)"},
      {"publish = { topic = 'a/#' }", R"(4: topic: "a/#" is not a topic name)"},
      {"publish = { topic = '{nme}' }",
       R"(4: topic: unknown field "{nme}"; did you mean "{name}")"},
      {"subscribe = { topic = '#/a' }", R"(4: topic: "#/a" is not a topic filter)"},
      {"link.buffer = 0", R"(4: buffer: "0" is outside the limits)"},
      {"link.bandwidth = '8kb/s'", R"(4: bandwidth: "8kb/s" is ambiguous)"},
      {"link.bandwidth = '1Mb/s'", R"(4: bandwidth: "1Mb/s" is ambiguous)"},
      {"link.bandwidth = '300b'", R"(4: bandwidth: "300b" is ambiguous)"},
      {"link.loss = 0.1", "4: loss: expected a percentage"},
      {"port = 1", "4: port: hub has no listener on port 1"},
      {"start = '1h'", "4: start: that is after the run's duration, 10m"},
      {"[clients.dev]", "4: Error while parsing table header: cannot redefine"},
      {"[clients.hub]", "4: hub: a broker already has this name"},
      {"count = 2\n[clients.dev-2]", "5: dev-2: a client of a numbered group already has"},
      {"[clients.'a b']", "4: a b: a name is"},
      {"[broker.b]\nmax_con_rate = 1", R"(5: unknown key "max_con_rate"; did you mean "max_conn_)"},
      {"[broker.b]\nmax_conn_rate = '1.5/s'", "5: max_conn_rate: "},
      {"[broker.b]\nlistener = 0", "4: b: each simulated listener needs a port of its own"},
      {"[broker.b]\nconfig = 'x.conf'", "5: config: x.conf: "},
      {"[faults]\ncrash = ['hob']",
       R"(5: crash: no node or group is named "hob"; did you mean "h)"},
      {"[[step]]\nat = '1s'\ndo = 'crash'\non = 'hub'", R"(4: step: the key "for" is missing)"},
      {"[[step]]\nat = '1s'\ndo = 'update'\non = 'dev'",
       "7: on: that cannot be done to dejanet's client"},
      {"[[step]]\nat = '1s'\ndo = 'publish'\non = 'hub'",
       "7: on: that cannot be done to dejanet's broker"},
      {"[[step]]\nat = '1s'\ndo = 'rest'\non = 'hub'", R"(6: do: unknown value "rest"; did you)"},
      {R"("\u001b[2J" = 1)", R"(4: unknown key "\x1b[2J")"},
  };
  for (const auto& [line, message] : cases) {
    EXPECT_THAT(ErrorOf(Load("duration = '10m'\n[broker.hub]\n[clients.dev]\n" + line)),
                StartsWith("s.toml:" + message));
  }
  EXPECT_EQ(ErrorOf(Load("")), "s.toml:1: a scenario needs a [broker.NAME] table");
  EXPECT_THAT(ErrorOf(Load("[broker]\nlistener = 1")), HasSubstr("write [broker.NAME]"));
  EXPECT_EQ(ErrorOf(LoadScenario("absent.toml")), "absent.toml: No such file or directory");
  EXPECT_EQ(ErrorOf(LoadScenario("examples")), "examples: Is a directory");
}

TEST(ScenarioErrors, SuggestOnlyAKeyThatIsClose) {
  const auto error = [](const std::string& key) {
    return ErrorOf(Load("[broker.hub]\n" + key + " = 1"));
  };
  EXPECT_THAT(error("lsitener"), HasSubstr(R"(did you mean "listener"?)"));
  EXPECT_THAT(error("Max-Sessions"), HasSubstr(R"(did you mean "max_sessions"?)"));
  EXPECT_THAT(error("queued_bytes"), HasSubstr(R"(did you mean "max_queued_bytes"?)"));
  for (const std::string key : {"colour", "host", "max_clients", "max_queued_seconds", "ten"}) {
    EXPECT_EQ(error(key), "s.toml:2: unknown key \"" + key + "\"");
  }
  EXPECT_THAT(ErrorOf(Load("link.delay = '1s'")), HasSubstr("; expected one of: latency, "));
}

TEST(ScenarioFile, TakesBytesInEitherCaseWhereNobodyCountsBits) {
  EXPECT_EQ(ErrorOf(Load("link = { bandwidth = '8kB/s', buffer = '8kb' }\n"
                         "broker.hub.bytes_rate = '8kb/s'")),
            "");
}

TEST(ScenarioFile, ReadsTheSameHoweverItWasSaved) {
  const std::string clean = Example("fleet.toml");
  const std::string messy = "\xEF\xBB\xBF# Café\r\n" +
                            absl::StrReplaceAll(clean, {{"\n", " \t\r\n\t"}, {" = ", "\t=\t"}});
  EXPECT_EQ(HashOf(Load(messy)), HashOf(Load(clean)));
}

TEST(ScenarioFile, CarriesItsConfigurationAlong) {
  const std::string folder = testing::TempDir() + "/mes scénarios";
  std::filesystem::create_directories(folder + "/etc/conf.d");
  std::ofstream(folder + "/etc/my broker.conf") << "log_type all\ninclude_dir conf.d\n";
  std::ofstream(folder + "/etc/conf.d/a.conf") << "listener 2000\r\nmax_conn_rate 1/s\r\n";
  std::ofstream(folder + "/s.toml") << "[broker.hub]\nconfig = 'etc/my broker.conf'\n"
                                       "expect.max_refusals = 0\n[clients.'café']\ncount = 2\n";
  const absl::StatusOr<LoadedScenario> loaded = LoadScenario(folder + "/s.toml");
  std::filesystem::remove_all(folder);
  ASSERT_EQ(ErrorOf(loaded), "");
  EXPECT_THAT(loaded->warnings, testing::ElementsAre(HasSubstr("conf:1: log_type is ignored")));
  EXPECT_THAT(Verdict(loaded), StartsWith("expect-max-refusals"));
  EXPECT_EQ(HashOf(LoadScenario(loaded->name, loaded->files)), HashOf(loaded));
}

TEST(ScenarioSteps, EachFaultStrikes) {
  const std::vector<std::pair<std::string, Fault>> cases = {
      {"'crash', for = '1s'", Fault::kCrash},
      {"'power-loss', for = '1s'", Fault::kPowerLoss},
      {"'partition', for = '1s'", Fault::kPartition},
      {"'partition', for = '1s', from = 'hub', direction = 'inbound'", Fault::kOneWayPartition},
      {"'stall', for = '1s'", Fault::kStall},
      {"'clock-step', by = '-1h'", Fault::kClockStep},
      {"'wall-clock-step', by = '1h'", Fault::kWallClockStep},
      {"'reset'", Fault::kReset},
      {"'half-open'", Fault::kHalfOpen},
  };
  for (const auto& [action, fault] : cases) {
    const auto loaded = Load("step = { at = '5s', on = 'dev', do = " + action +
                             " }\n[broker.hub]\n[clients.dev]\ncount = 3");
    ASSERT_EQ(Verdict(loaded), "");
    FaultCounts expected{};
    expected[static_cast<size_t>(fault)] = 3;
    EXPECT_EQ(RunSeed(loaded->run, 1).summary.faults, expected) << action;
  }
}

TEST(ScenarioSteps, PartitionALargeGroup) {
  for (const std::string how : {"", ", from = 'hub'", ", direction = 'outbound'"}) {
    EXPECT_EQ(Verdict(Load("step = { at = '1s', on = 'dev', do = 'partition', for = '9s'" + how +
                           R"( }
      broker.hub = {}
      [clients.dev]
      count = 2000
      subscribe = { topic = "{name}" }
      publish = { topic = "{name}", delay = "2s" }
      expect = { min_received = 1, max_attempts = 1 })")),
              "");
  }
}

TEST(ScenarioSteps, MoveAClockByTenYearsAnyNumberOfTimes) {
  for (const std::string by : {"3650d", "-3650d"}) {
    std::string text = R"(
      broker.hub = { transport = "tls", persistence = true, messages_rate = 5 }
      [clients.dev]
      subscribe = { topic = "t", qos = 1 }
      publish = { topic = "t", delay = "55s", qos = 1 }
      expect.min_received = 1
    )";
    for (int second = 1; second <= 40; ++second) {
      for (const char* node : {"hub", "dev"}) {
        for (const char* action : {"clock-step", "wall-clock-step"}) {
          absl::StrAppend(&text, "[[step]]\nat = '", second, "s'\non = '", node, "'\ndo = '",
                          action, "'\nby = '", by, "'\n");
        }
      }
    }
    EXPECT_EQ(Verdict(Load(text)), "") << by;
  }
}

TEST(NeverIdle, NamesTheClientThatIsStuckAndWhy) {
  const auto verdict = [](const std::string& option, const std::string& message) {
    return Verdict(Load("[broker.hub]\n" + option + R"(
      [clients.bystander]
      publish = { topic = "t", every = "1s", qos = 1 }
      [clients.camera]
      version = "3.1.1"
      start = "1s"
      publish = { topic = "pictures", qos = 1, )" +
                        message + " }"));
  };
  EXPECT_THAT(verdict("max_packet_size = 200", "size = 500"),
              AllOf(HasSubstr(R"(camera cannot publish "camera#1" on pictures)"),
                    StartsWith("never-idle"), HasSubstr("larger than max_packet_size")));
  EXPECT_THAT(verdict("retain_available = false", "retain = true"),
              AllOf(HasSubstr("camera cannot"), HasSubstr("retain_available is false")));
  EXPECT_THAT(verdict("max_connections = 1", "size = 1"),
              AllOf(HasSubstr("camera cannot"), HasSubstr("max_connections has been reached")));
  EXPECT_EQ(verdict("max_packet_size = 600", "size = 500"), "");
}

TEST(Settling, WaitsForMessagesThatTakeHoursEach) {
  for (const std::string slow :
       {"broker.hub.bytes_rate = 100", "broker.hub.zone.default.bytes_rate = 10",
        "broker.hub.delivery_bytes_rate = 10", "broker.hub.link.bandwidth = 10",
        "broker.hub.link = { latency = '2s', buffer = 100 }"}) {
    EXPECT_EQ(Verdict(Load(slow + R"(
      [clients.dev]
      version = "3.1.1"
      keepalive = 0
      subscribe = { topic = "t", qos = 1 }
      publish = { topic = "t", delay = "1m", qos = 1, size = "300KB", count = 4 }
      expect.min_received = 4)")),
              "")
        << slow;
  }
}

TEST(Settling, StillFindsAStuckClientBehindALimiter) {
  EXPECT_THAT(Verdict(Load(R"(
    broker.hub = { bytes_rate = 100, max_packet_size = 200 }
    clients.dev = { version = "3.1.1", publish = { topic = "t", qos = 1, size = "300KB" } })")),
              AllOf(StartsWith("never-idle"), HasSubstr("dev cannot publish")));
}

TEST(Settling, PacesAStuckClientThatHasNoBackoff) {
  EXPECT_THAT(Verdict(Load(R"(
    duration = "1s"
    broker.hub.max_packet_size = 200
    [clients.dev]
    version = "3.1.1"
    backoff = "none"
    publish = { topic = "t", qos = 1, size = 500 }
    expect.max_attempts = 6000)")),
              AllOf(StartsWith("never-idle"), HasSubstr("larger than max_packet_size")));
}

TEST(Settling, DoesNotWaitForRetriesOfAStoppedBroker) {
  const auto loaded = Load(R"(
    step = { at = "59s", do = "stop", on = "hub" }
    broker.hub = {}
    clients.dev = { count = 3, spread = "1s", backoff = "none" })");
  ASSERT_EQ(Verdict(loaded), "");
  EXPECT_LT(RunSeed(loaded->run, 1).summary.virtual_time, std::chrono::seconds(61));
}

// The scenario passes with `kept` in place of its @, and fails with `broken`.
void ExpectBoundary(const std::string& text, const char* kept, const char* broken,
                    const std::string& verdict) {
  EXPECT_EQ(Verdict(Load(absl::StrReplaceAll(text, {{"@", kept}}))), "");
  EXPECT_THAT(Verdict(Load(absl::StrReplaceAll(text, {{"@", broken}}))), StartsWith(verdict));
}

constexpr const char* kOutage = R"(
  step = [{ at = "20s", do = "start", on = "hub" }, { at = "10s", do = "stop", on = "hub" }]
  [broker.hub]
  [clients.dev]
  backoff = { base = "4s", max = "4s" }
)";

TEST(Backoff, DoublesWithEachFormOfJitter) {
  const auto with = [](const std::string& jitter) {
    return Load(R"(
      duration = "60s"
      step = { at = "0s", do = "stop", on = "hub" }
      broker.hub = {}
      clients.dev.backoff = { base = "1s", max = "20s", curve = "doubling", jitter = )" +
                jitter + " }");
  };
  std::set<uint64_t> hashes;
  for (const char* jitter : {"false", "'equal'", "'full'", "'20%'"}) {
    EXPECT_EQ(Verdict(with(jitter)), "") << jitter;
    hashes.insert(HashOf(with(jitter)));
  }
  EXPECT_EQ(hashes.size(), 4);
  EXPECT_EQ(HashOf(with("true")), HashOf(with("'equal'")));
  EXPECT_THAT(ErrorOf(with("'101%'")), HasSubstr("how far either way"));
}

TEST(Expectations, ConnectedBy) {
  ExpectBoundary("[broker.hub]\n[clients.dev]\nlink.latency = '1s'\nexpect.connected_by = '@'",
                 "5s", "4999ms",
                 "expect-connected-by: dev had not connected by 4.999s, in 1 attempt");
}

TEST(Expectations, ReconnectedWithin) {
  ExpectBoundary(
      kOutage + std::string("expect.reconnected_within = '@'"), "13s", "11s",
      "expect-reconnected-within: dev was still offline 11s after losing its connection");
}

TEST(Expectations, MaxAttempts) {
  ExpectBoundary(kOutage + std::string("expect.max_attempts = @"), "4", "3",
                 "expect-max-attempts: dev reached 4 connection attempts");
}

TEST(Expectations, MaxDroppedByAClient) {
  ExpectBoundary(kOutage + std::string("publish = { topic = 't', every = '7s' }\n"
                                       "expect.max_dropped = @"),
                 "2", "1", "expect-max-dropped: dev reached 2 dropped messages");
}

TEST(Expectations, MaxDroppedByABroker) {
  ExpectBoundary(R"(
    step = [{ at = "1s", do = "stop", on = "sink" },
            { at = "2s", do = "update", on = "hub", max_queued_messages = 3 },
            { at = "3s", do = "publish", on = "dev-2", topic = "t/{number}", qos = 1, count = 5 }]
    broker.hub.expect.max_dropped = @
    clients.dev.count = 2
    clients.sink = { clean_start = false, subscribe = { topic = "t/2", qos = 1 } })",
                 "2", "1", "expect-max-dropped: hub reached 2 dropped messages");
}

TEST(Expectations, MaxRefusals) {
  ExpectBoundary(R"(
    broker.hub = { zone.default.max_conn_rate = "2/s", expect.max_refusals = @ }
    clients.dev.count = 3)",
                 "1", "0", "expect-max-refusals: hub reached 1 refused connection");
}

TEST(Expectations, MinReceived) {
  ExpectBoundary(R"(
    [broker.hub]
    [clients.dev]
    count = 2
    publish = { topic = "t/{name}", every = "10s", qos = [0, 1, 2], size = "5KB" }
    subscribe = { topic = "t/+", qos = 2 }
    expect.min_received = @)",
                 "12", "13", "expect-min-received: dev-1 received 12 messages");
}

TEST(Examples, TheFleetPassesAndEveryFaultOfAStreamStrikes) {
  const auto loaded = LoadScenario("examples/fleet.toml");
  ASSERT_EQ(ErrorOf(loaded), "");
  FaultCounts struck{};
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    const RunResult result = RunSeed(loaded->run, seed);
    ASSERT_EQ(result.violation.value_or(Violation()).detail, "") << "seed " << seed;
    for (size_t i = 0; i < struck.size(); ++i) struck[i] += result.summary.faults[i];
  }
  for (size_t i = 0; i < static_cast<size_t>(Fault::kLostWrite); ++i) {
    EXPECT_EQ(struck[i] > 0, static_cast<Fault>(i) != Fault::kDuplicate)
        << InfoOf(static_cast<Fault>(i)).name.text();
  }
}

TEST(Examples, TheStormFailsUntilItsDevicesBackOff) {
  const std::string storm = Example("reconnect_storm.toml");
  const std::string mended = absl::StrReplaceAll(
      storm, {{"\nbackoff = \"none\"", "\n"}, {"\n# backoff = {", "\nbackoff = {"}});
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    ASSERT_THAT(Verdict(Load(storm), seed), StartsWith("expect-max-refusals"));
    ASSERT_EQ(Verdict(Load(mended), seed), "");
  }
}

TEST(ScenarioFile, LetsAGuestMakeTheNamedPromisesOfItsRole) {
  const std::string broker = "[broker.b]\ncommand = ['sleep']\npromise.named = ";
  const auto loaded = Load(broker + "['orderly-takeover', 'precise-timers']\n[clients.c]\n");
  ASSERT_TRUE(loaded.ok()) << loaded.status();
  EXPECT_EQ(AdapterOf(loaded->spec->brokers.front()).promise.promises.bits(),
            Promises({Promise::kOrderlyTakeover, Promise::kPreciseTimers}).bits());
  EXPECT_THAT(ErrorOf(Load(broker + "['pings-every-interval']\n[clients.c]\n")),
              testing::HasSubstr("s.toml:3: named"));
}

}  // namespace
}  // namespace dejanet
