// MQTT over the layers, with the monitors reading the tap.

#include "dejanet/scenarios/fleet.h"

#include <openssl/ssl.h>

#include <cstdlib>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dejanet/core/client/client.h"
#include "dejanet/core/layers/layers.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/harness/report/timeline.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/sweep.h"
#include "dejanet/testing/dejanet_test.h"
#include "gmock/gmock.h"

namespace dejanet {
namespace {

using enum MqttTransport;
using testing::HasSubstr;

std::string TextOf(const Timeline& timeline) {
  std::string text;
  for (const TimelineEntry& entry : timeline.entries()) text += entry.text + "\n";
  return text;
}

class LayeredFleetTest : public testing::TestWithParam<MqttTransport> {
 protected:
  LayeredFleetTest() { sim_.trace().Observe(timeline_); }

  // Starts `count` clients at once, and counts those that the broker lets in.
  int Admitted(int count) {
    std::vector<FleetClient> clients;
    clients.reserve(count);
    while (std::ssize(clients) < count) {
      clients.push_back(fleet_.AddClient("client-" + std::to_string(sim_.node_count()),
                                         {.keepalive = 2s, .backoff = {.base_seconds = 60}}));
    }
    sim_.RunFor(50ms);
    int admitted = 0;
    for (const FleetClient client : clients) {
      if (client.connected()) {
        ++admitted;
      } else {
        client.Stop();
      }
    }
    return admitted;
  }

  void Settle() {
    sim_.HealAndSettle();
    EXPECT_FALSE(sim_.violation()) << sim_.violation().value_or(Violation()).detail;
    EXPECT_EQ(sim_.trace().not_judged(), 0);
  }

  Timeline timeline_;
  SeededSource source_{1};
  Sim sim_{source_};
  Fleet fleet_{sim_};
};

INSTANTIATE_TEST_SUITE_P(All, LayeredFleetTest, testing::Values(kTcp, kTls, kWs, kWss));

TEST_P(LayeredFleetTest, LimitsTheRateOfConnectionsAndTakesAnUpdateAtOnce) {
  BrokerSettings settings{
      .listeners = {Over(GetParam(), {.max_conn = {.rate = {1, 1s}, .burst = {1, 1min}}})}};
  const FleetBroker broker = fleet_.AddBroker("broker", settings);
  EXPECT_EQ(Admitted(3), 2);
  sim_.RunFor(1s);
  EXPECT_EQ(Admitted(2), 1);
  settings.listeners[0].max_conn.burst = {20, 1min};
  broker.Update(settings);
  EXPECT_EQ(Admitted(10), 10);
  EXPECT_EQ(broker.stats().refusals, 2);

  sim_.RunFor(2500ms);
  Settle();
  std::set<NodeIndex> answered;
  for (const TimelineEntry& entry : timeline_.entries()) {
    if (entry.text == "PINGRESP" && entry.read_at != kNever) answered.insert(entry.peer);
  }
  EXPECT_EQ(answered.size(), 13);
}

TEST_P(LayeredFleetTest, AnUpdateThatAsksForTlsClosesOnlyThoseWithoutIt) {
  const FleetBroker broker = fleet_.AddBroker("broker", {.listeners = {Over(GetParam())}});
  const FleetClient client =
      fleet_.AddClient("client", {.backoff = {.base_seconds = 60, .max_seconds = 60}});
  sim_.RunUntilIdle();
  const bool websocket = GetParam() == kWs || GetParam() == kWss;
  broker.Update({.listeners = {Over(websocket ? kWss : kTls)}});
  sim_.RunFor(1s);
  EXPECT_EQ(client.connected(), GetParam() == kTls || GetParam() == kWss);
}

TEST_P(LayeredFleetTest, AThrottledPublishersLastMessagesSurviveItsGoodbye) {
  fleet_.AddBroker("broker", {.listeners = {Over(GetParam(), {.messages = {.rate = {1, 1s}}})}});
  const FleetClient sensor = fleet_.AddClient("sensor");
  const FleetClient logger = fleet_.AddClient("logger");
  logger.Subscribe("t");
  sim_.RunUntilIdle();
  sensor.Publish({.topic = "t", .count = 5});
  sim_.After(1ns, [&] { sensor.Stop(); });
  sim_.RunFor(10s);
  Settle();
  EXPECT_EQ(logger.received().size(), 5);
}

TEST_P(LayeredFleetTest, TheMonitorsSeeInside) {
  const FleetBroker broker = fleet_.AddBroker("broker", {.listeners = {Over(GetParam())}});
  fleet_.judge().AddBroker(broker, {.conduct = Conduct::kDejanet, .window = {3}});  // A lie.
  fleet_.AddClient("sensor");
  sim_.RunUntilIdle();
  EXPECT_THAT(sim_.violation().value_or(Violation()).detail, HasSubstr("Receive Maximum of 20"));
}

// What a guided search is told of one message, which crosses the network in small pieces.
std::set<uint64_t> StatesReached(MqttTransport transport, char filler, Qos qos) {
  std::vector<uint64_t> states;
  SeededSource source(1);
  Sim sim(source);
  sim.engine().CollectStates(states);
  sim.network().SetDefaultLink({.buffer = 64});
  const Fleet fleet(sim);
  fleet.AddBroker("broker", {.listeners = {Over(transport)}});
  const FleetClient sensor = fleet.AddClient("sensor");
  sim.RunFor(1s);
  sensor.Publish("t", std::string(300, filler), qos);
  sim.RunFor(1s);
  return {states.begin(), states.end()};
}

TEST(Judge, StatesComeFromPacketsAndNotFromTheirPayloadOrCiphertext) {
  for (const MqttTransport transport : {kTcp, kTls, kWs, kWss}) {
    const std::set<uint64_t> states = StatesReached(transport, 'a', Qos::kAtLeastOnce);
    EXPECT_EQ(StatesReached(transport, 'z', Qos::kAtLeastOnce), states);
    EXPECT_NE(StatesReached(transport, 'a', Qos::kExactlyOnce), states);
  }
}

TEST_F(LayeredFleetTest, ABadCertificateEndsTheReconnectLoop) {
  const FleetBroker broker = fleet_.AddBroker("broker", {.listeners = {Over(kWss)}});
  for (const CertificateSpec& certificate : {CertificateSpec{.name = "other"},
                                             {.authority = "rogue"},
                                             {.valid_until = std::chrono::year{2029} / 1 / 1}}) {
    broker.SetCertificate(certificate);
    const FleetClient client = fleet_.AddClient("client-" + std::to_string(sim_.node_count()));
    sim_.RunFor(1min);
    EXPECT_FALSE(client.started());
    EXPECT_EQ(client.stats().attempts, 1);
  }
  Settle();
  for (const char* line : {"hostname mismatch", "local issuer", "has expired", "gave up: certif"}) {
    EXPECT_THAT(TextOf(timeline_), HasSubstr(line));
  }
}

void RunBusyFleet(Sim& sim, MqttTransport transport) {
  const Fleet fleet(sim);
  sim.network().SetDefaultLink({.buffer = 3000});
  const FleetBroker broker = fleet.AddBroker(
      "broker",
      {.max_inflight_messages = 3, .listeners = {Over(transport, {.require_certificate = true})}});
  const FleetClient sensor = fleet.AddClient("sensor", {.clean_start = false, .keepalive = 10s});
  const FleetClient logger =
      fleet.AddClient("logger", {.version = Version::k311, .clean_start = false, .keepalive = 10s});
  logger.Subscribe("t", Qos::kExactlyOnce);
  sim.RunUntilIdle();

  FaultOptions faults = FaultOptions::NetworkAndClocks();
  faults.crash = {broker, sensor, logger};
  sim.faults().Enable(faults);
  const std::vector<Qos> mix = {Qos::kAtMostOnce, Qos::kAtLeastOnce, Qos::kExactlyOnce};
  sensor.Publish({.topic = "t", .qos = mix, .count = 60, .every = 1s});
  sensor.Publish({.topic = "t", .qos = mix, .count = 12, .delay = 20s, .size = 9000});
  sim.After(30s, [=] { logger.Stop(); });
  sim.After(35s, [=] { logger.Start(); });
  sim.After(45s, [=] { broker.Restart(); });
  sim.RunFor(1min);
  sim.HealAndSettle();
  EXPECT_EQ(sim.trace().not_judged(), 0);
}

DEJANET_TEST(Wss, BreaksNoRuleUnderEveryFault) { RunBusyFleet(sim, kWss); }
DEJANET_TEST(Ws, BreaksNoRuleUnderEveryFault) { RunBusyFleet(sim, kWs); }

uint64_t HashOfSeed(uint64_t seed) {
  return RunSeed([](Sim& sim) { RunBusyFleet(sim, kWss); }, seed).summary.trace_hash;
}

// The death test's child is a fresh program, in which this is OpenSSL's first handshake.
TEST(WssDeathTest, HasTheSameTraceInAnotherProcess) {
  constexpr char kVariable[] = "LAYERS_TEST_HASH";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // NOLINTBEGIN(concurrency-mt-unsafe)
  if (std::getenv(kVariable) == nullptr) {
    const uint64_t other = HashOfSeed(1);
    const uint64_t hash = HashOfSeed(2);
    EXPECT_NE(other, hash);
    setenv(kVariable, std::to_string(hash).c_str(), /*replace=*/1);
  }
  const std::string expected = std::getenv(kVariable);
  EXPECT_EXIT(std::_Exit(std::to_string(HashOfSeed(2)) == expected ? 0 : 1),
              testing::ExitedWithCode(0), "");
  // NOLINTEND(concurrency-mt-unsafe)
}

// The judge cannot have its keys in time.
std::optional<TlsContext> OnlyTls13() {
  TlsContext context = TlsContext::ForClient({.authorities = TestAuthority()}).value();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);
  return context;
}

struct UntappedDevice final : mqtt::ClientListener {
  UntappedDevice(Node& node, MqttTransport transport)
      : client(node.loop(), {.host = "broker", .client_id = "device"}, *this),
        layers(mqtt::ClientLayers::Make({.host = "broker", .websocket = UsesWebSocket(transport)},
                                        UsesTls(transport) ? OnlyTls13() : std::nullopt)
                   .value()) {
    EXPECT_EQ(client.Start(), Error::kNone);
    EXPECT_EQ(client.Publish("t", "hello", {.qos = Qos::kAtLeastOnce}), Error::kNone);
  }
  void StackLayers(Connection& connection) override { layers.Stack(connection); }

  mqtt::Client client;
  mqtt::ClientLayers layers;
};

TEST(Tap, Tls13WithoutOneIsReportedAsNotJudged) {
  for (const MqttTransport transport : {kTls, kWss, kWs}) {
    Timeline timeline;
    SweepResult result;
    const auto scenario = [&](Sim& sim) {
      const Fleet fleet(sim);
      fleet.AddBroker("broker", {.listeners = {Over(transport)}});
      const UntappedDevice* device = nullptr;
      sim.AddNode("device", [&](Node& node) {
        fleet.judge().AddClient(node, {.reports_application_events = false});
        device = &node.Make<UntappedDevice>(node, transport);
      });
      sim.HealAndSettle();
      EXPECT_EQ(device->client.unfinished(), 0);
    };
    SeededSource source(1);
    result.Add(1, RunOnce(scenario, source, &timeline));
    EXPECT_TRUE(result.failures.empty());
    EXPECT_EQ(result.not_judged, UsesTls(transport) ? 1 : 0);
    if (!UsesTls(transport)) continue;
    EXPECT_THAT(TextOf(timeline), HasSubstr("not judged"));
    EXPECT_THAT(SummaryText(result, "seed"), HasSubstr("Not judged: device: a connection in "));
  }
}

TEST(Judge, AClientMayNotGetPastACertificateThatIsDeclaredFlawed) {
  for (const bool really_flawed : {true, false}) {
    SeededSource source(1);
    Sim sim(source);
    const Fleet fleet(sim);
    const FleetBroker broker = fleet.AddBroker("broker", {.listeners = {Over(kTls)}});
    if (really_flawed) broker.SetCertificate({.name = "elsewhere"});
    fleet.judge().SetCertificateFlaw(broker.node(), "is for another host");
    fleet.AddClient("device");
    sim.RunFor(std::chrono::seconds(1));
    const Violation violation = sim.violation().value_or(Violation());
    EXPECT_EQ(violation.rule, really_flawed ? "" : "bad-certificate-trusted");
    EXPECT_EQ(violation.subject, really_flawed ? "" : "device");
  }
}

TEST(Judge, AConnectionInMqtt31IsReportedAsNotJudged) {
  struct OldClient final : Handler {
    void OnEvent(Connection& connection, const Event& event) override {
      using std::literals::operator""sv;
      if (!Is<event::Connect>(event)) return;
      EXPECT_TRUE(connection.Send("\x10\x0f\0\6MQIsdp\3\2\0\0\0\1c"sv));
    }
  } client;
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    const auto scenario = [&](Sim& sim) {
      const Fleet fleet(sim);
      sim.faults().Enable({.splits = true});
      fleet.AddBroker("broker", {});
      sim.AddNode("device", [&](Node& node) {
        fleet.judge().AddClient(node, {.reports_application_events = false});
        EXPECT_TRUE(node.loop().Connect("broker", kMqttPort, client).ok());
      });
      sim.RunFor(std::chrono::seconds(5));
      sim.HealAndSettle();
    };
    const RunResult result = RunSeed(scenario, seed);
    EXPECT_FALSE(result.violation);
    EXPECT_EQ(result.summary.not_judged, 1);
  }
}

absl::StatusOr<LoadedScenario> Load(const std::string& clients) {
  return LoadScenario("s.toml", {{"s.toml", R"([broker.hub]
listener = [1883, 8883, 443]
transport = ["tcp", "tls", "wss"]
)" + clients}});
}

TEST(ScenarioFile, ChoosesTransports) {
  const auto scenario = Load(R"([clients.browser]
transport = "wss"
subscribe = { topic = "t" }
expect = { min_received = 1 }
[clients.device]
port = 8883
publish = { topic = "t", delay = "1s" })");
  ASSERT_TRUE(scenario.ok()) << scenario.status();
  Timeline timeline;
  SeededSource source(1);
  EXPECT_FALSE(RunOnce(scenario->run, source, &timeline).violation);
  EXPECT_THAT(TextOf(timeline), HasSubstr("connects to hub:443"));
  EXPECT_THAT(std::string(Load("[clients.a]\ntransport = \"ws\"").status().message()),
              HasSubstr("hub has no ws listener"));
}

}  // namespace
}  // namespace dejanet
