#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/firmware.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::HasSubstr;

std::shared_ptr<const hw::Image> Sensor(const std::string& cpu) {
  return *LoadFirmware("hw_models/firmware/sensor/" + cpu + ".elf",
                       cpu == "rv32imac" ? "riscv32-virt" : "mps2-an385", cpu);
}

struct Site {
  explicit Site(const std::string& cpu) : sensor(fleet.AddFirmware("sensor", Sensor(cpu))) {
    logger.Subscribe("readings/#", Qos::kExactlyOnce);
  }

  std::string rule() const { return sim.violation().value_or(Violation()).rule; }

  SeededSource source{1};
  Sim sim{source};
  Fleet fleet{sim};
  FleetBroker broker = fleet.AddBroker("broker");
  FleetClient logger = fleet.AddClient("logger");
  FleetFirmware sensor;
};

TEST(Sensor, LateHandlersLoseNoBytesEvenAsTheyEnd) {
  Site site("cortex-m3");
  int restarts = 0;
  site.sensor.board().OnConsoleLine(
      [&](std::string_view line) { restarts += line.starts_with("offline"); });
  for (int i = 0; i < 4000; ++i) {
    site.sensor.board().DelayInterrupts(200us, 1500us);
    site.sim.RunFor(3ms);
  }
  EXPECT_GE(site.logger.received().size(), 2);
  EXPECT_EQ(restarts, 0);
}

// The sensor has failed often. Its CONNACK then comes, but is still on the UART when the connection
// ends and bytes are lost. So it goes on counting failures, though the trace shows a success.
std::string RuleAfterALostConnack(uint32_t promised_cap_seconds) {
  struct Saboteur final : TraceObserver {
    void OnTrace(Time /*now*/, const TraceEvent& event) override {
      if (event.node != board->node().index() || event.kind != TraceEvent::Kind::kRead) return;
      Sim& sim = board->node().sim();
      board->LoseNetwork(1ms);
      sim.After(1us, [&sim] {
        sim.faults().Crash(sim.node(0), 1h);
        sim.engine().SetOdds(hw::kUartOverrun, kAlways);
        sim.node(1).host().Wake();
        sim.After(1us, [&sim] { sim.engine().ClearOdds(); });
      });
    }
    hw::BoardNode* board = nullptr;
  } saboteur;
  SeededSource source(1);
  Sim sim(source);
  Fleet fleet(sim);
  const FleetBroker broker = fleet.AddBroker("broker");
  ClientSettings promise{.max_inflight_messages = 4, .persistence = true};
  promise.backoff = {.max_seconds = 10, .quadratic = true, .jitter = true};
  const FleetFirmware sensor =
      fleet.AddFirmware("sensor", Sensor("cortex-m3"), {.promise = promise});
  saboteur.board = &sensor.board();
  sim.trace().Observe(saboteur);
  sim.faults().Crash(broker.node(), 30s);
  while (sim.engine().struck()[static_cast<size_t>(hw::kUartOverrun)] == 0 && !sim.violation() &&
         sim.now() < Time(1min)) {
    sim.RunFor(1ms);
  }
  promise.backoff.max_seconds = promised_cap_seconds;
  fleet.judge().AddClient(sensor, BoardClient(Sensor("cortex-m3"), {.promise = promise}).promise);
  sim.RunFor(1min);
  return sim.violation().value_or(Violation()).rule;
}

TEST(Sensor, AfterAnOverrunItsBackoffIsHeldOnlyToItsCap) {
  EXPECT_EQ(RuleAfterALostConnack(10), "");
  EXPECT_EQ(RuleAfterALostConnack(3), "backoff-too-long");
}

TEST(Sensor, FitsASmallCortexM0WithItsQueueFull) {
  Site site("cortex-m0");
  ExpectExactlyOnce(site.fleet, {site.sensor}, site.logger);
  site.sensor.board().LoseNetwork(1h);
  site.sim.RunFor(2min);
  site.sim.faults().CutPower(site.sensor, 1s);
  site.sim.HealAndSettle();
  EXPECT_EQ(site.rule(), "");
  EXPECT_GE(site.logger.received().size(), 12);

  const hw::Board& board = site.sensor.board().board();
  EXPECT_LE(board.memory_use().flash, 48 << 10);
  EXPECT_LE(board.image().heap().end() - board.image().stack().base, 16 << 10);
  EXPECT_LT(board.memory_use().peak_stack, board.image().stack().size * 3 / 4);
  EXPECT_LT(board.memory_use().peak_heap, board.image().heap().size * 3 / 4);
}

TEST(Sensor, KeepsItsOwnPaceAcrossTheWrapOfAFastTick) {
  for (const char* cpu : {"cortex-m0", "cortex-m3", "rv32imac"}) {
    Site site(cpu);
    ExpectPrints(site.sensor, "reading", 5s);
    site.sensor.node().CutPower();
    site.sensor.node().Boot(std::chrono::milliseconds(int64_t{1} << 32) - 12s);
    site.sensor.node().SetDrift(200'000);
    site.sim.RunFor(51s);
    EXPECT_EQ(site.rule(), "") << cpu;
    ASSERT_EQ(site.logger.received().size(), 12) << cpu;
    EXPECT_EQ(site.logger.received().back().payload, "sensor#12");
  }
}

TEST(Sensor, IsHeldToItsPace) {
  for (const Duration every : {4s, 6s}) {
    Site site("cortex-m3");
    ExpectPrints(site.sensor, "reading", every);
    site.sim.RunFor(20s);
    EXPECT_EQ(site.rule(), "expect-prints");
  }
}

TEST(Sensor, IsHeldToExactlyOnce) {
  for (const char* payload : {"sensor#2", "sensor#4", ""}) {
    Site site("cortex-m3");
    ExpectExactlyOnce(site.fleet, {site.sensor}, site.logger);
    site.sim.RunFor(12s);
    // An impostor's repeat or gap, or else readings that nobody is there for.
    if (*payload != '\0') {
      site.logger.Publish("readings/x", payload);
    } else {
      site.logger.Unsubscribe("readings/#");
    }
    site.sim.RunFor(5s);
    site.sim.HealAndSettle();
    EXPECT_EQ(site.rule(), "expect-exactly-once") << payload;
  }
}

constexpr char kImage[] = "//hw_models/firmware/sensor:cortex-m3";

absl::StatusOr<LoadedScenario> Load(const std::string& keys) {
  const std::string text =
      std::string("duration = '20s'\n[broker.hub]\n[clients.s]\nfirmware = '") + kImage + "'\n" +
      keys;
  return LoadScenario("s.toml", {{"s.toml", text}, {kImage, std::string("0 ") + kImage}});
}

TEST(FirmwareScenario, IsHeldToItsPromisedBackoff) {
  const auto broken_rule = [](const std::string& base) {
    const absl::StatusOr<LoadedScenario> loaded = Load(
        "board = 'mps2-an385'\ncount = 2\nspread = '2s'\npromise.backoff = { base = '" + base +
        "', max = '10s', curve = 'quadratic', jitter = true }\npromise.max_inflight_messages = 4\n"
        "[[step]]\nat = '5s'\ndo = 'modem-outage'\non = 's-2'\nfor = '10s'\n");
    return RunSeed(loaded.value().run, 1).violation.value_or(Violation()).rule;
  };
  EXPECT_EQ(broken_rule("1s"), "");
  EXPECT_EQ(broken_rule("3s"), "backoff-too-short");
}

TEST(FirmwareScenario, SaysWhenTheImageIsNotTheRecordedOne) {
  EXPECT_THAT(Load("board = 'mps2-an385'")->warnings,
              testing::ElementsAre(HasSubstr("is not the image that was recorded")));
}

TEST(FirmwareScenario, NamesMistakes) {
  const std::string board = "board = 'mps2-an385'\n";
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "board"},
           {"board = 'riscv32-virt'", "built for Arm"},
           {board + "cpu = 'z80'", "z80"},
           {board + "keepalive = '1s'", "keepalive"},
           {board + "expect.exactly_once_at = 'hub'", "one client that is not firmware"},
           {board + "[[step]]\nat = '1s'\ndo = 'stop'\non = 's'", "cannot be done to firmware"},
           {board + "[[step]]\nat = '1s'\ndo = 'watchdog-reset'\non = 'hub'",
            "done to dejanet's broker"}}) {
    EXPECT_THAT(std::string(Load(keys).status().message()), HasSubstr(message));
  }
}

}  // namespace
}  // namespace dejanet
