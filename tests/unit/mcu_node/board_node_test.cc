#include "dejanet/hw_models/node/board_node.h"

#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/firmware.h"
#include "dejanet/sim/console/input.h"
#include "dejanet/sim/drivers/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet::hw {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;
using testing::HasSubstr;

// puppet.c acts on the first letter of its name.
struct Puppet {
  explicit Puppet(const char* name, uint64_t seed = 1)
      : source(seed),
        board(sim.Make<BoardNode>(sim, name,
                                  *LoadFirmware("tests/unit/mcu_node/puppet.elf", "mps2-an385"))) {
    board.OnConsoleLine([this](std::string_view line) { lines.emplace_back(line); });
  }

  Violation RunToFailure() {
    sim.RunFor(1s);
    return sim.violation().value_or(Violation());
  }

  SeededSource source;
  std::vector<std::string> lines;
  Sim sim{source};
  BoardNode& board;
};

TEST(BoardNode, CostsNothingAsleep) {
  Puppet puppet("idle");
  puppet.sim.RunFor(1s);
  const uint64_t events = puppet.sim.engine().events();
  puppet.sim.RunFor(1000h);
  EXPECT_EQ(puppet.sim.engine().events(), events);
  EXPECT_THAT(puppet.lines, ElementsAre("boot 1, flash ffffffff"));
}

TEST(BoardNode, TakesCommandsAndMakesReportsOnItsConsole) {
  for (const auto& [name, detail] : {std::pair("commanded", "commanded says: a b"), {"idle", ""}}) {
    Puppet puppet(name);
    Input input(puppet.board.node(), [] {});
    input.Send(dejanet::Line("told").Add("detail", "a b"));
    EXPECT_EQ(puppet.RunToFailure().detail, detail);
    EXPECT_EQ(input.used(), *detail != '\0');
  }
}

TEST(BoardNode, TellsAGuidedSearchItsEdgesAndRunsAsWithout) {
  const auto run = [](const char* name, std::vector<uint64_t>* states) {
    CalmSource source;
    const Scenario scenario = [&](Sim& sim) {
      if (states != nullptr) sim.engine().CollectStates(*states);
      sim.Make<BoardNode>(sim, name, *LoadFirmware("tests/unit/mcu_node/puppet.elf", "mps2-an385"));
      sim.RunFor(1s);
    };
    return RunOnce(scenario, source).summary.trace_hash;
  };
  std::vector<uint64_t> idle;
  std::vector<uint64_t> again;
  std::vector<uint64_t> flash;
  EXPECT_EQ(run("idle", &idle), run("idle", nullptr));
  EXPECT_EQ(run("flash", &flash), run("flash", nullptr));
  run("idle", &again);
  EXPECT_EQ(again, idle);
  std::erase_if(flash, [&](uint64_t state) { return std::ranges::count(idle, state) > 0; });
  // Only the few branches around the write to flash are new.
  EXPECT_THAT(flash.size(), testing::AllOf(testing::Gt(0), testing::Lt(idle.size() / 2)));
}

TEST(BoardNode, NamesAFailureWithItsPlaceAndRegisters) {
  const Violation unmapped = Puppet("unmapped").RunToFailure();
  EXPECT_EQ(unmapped.rule, "unmapped-access");
  EXPECT_THAT(unmapped.detail, HasSubstr("in main at tests/unit/mcu_node/puppet.c:"));
  EXPECT_THAT(unmapped.detail, HasSubstr("xpsr"));
  EXPECT_EQ(Puppet("stack").RunToFailure().rule, "stack-overflow");
  EXPECT_EQ(Puppet("exit").RunToFailure().detail, "exit exited with status 7");
}

TEST(BoardNode, APowerLossKeepsFlashAndAWatchdogResetRamToo) {
  Puppet puppet("flash");
  puppet.sim.RunFor(1s);
  puppet.board.ResetByWatchdog();
  puppet.sim.RunFor(1s);
  puppet.sim.faults().CutPower(puppet.board.node(), 1s);
  puppet.sim.RunFor(2s);
  EXPECT_THAT(puppet.lines, ElementsAre("boot 1, flash ffffffff", "boot 2, flash 00000000",
                                        "boot 1, flash 00000000"));
}

TEST(BoardNode, ItsOwnResetsRebootTheNode) {
  for (const auto& [name, boots] : {std::pair("reset", 3U), std::pair("watchdog", 2U)}) {
    Puppet puppet(name);
    puppet.sim.RunFor(1s);
    EXPECT_EQ(puppet.board.boots(), boots);
    EXPECT_EQ(puppet.lines.size(), boots);
  }
}

TEST(BoardNode, OneThatHangsOrKeepsRebootingIsDead) {
  for (const auto& [name, sign] : {std::pair("deaf", "it spins with interrupts off"),
                                   {"looping", "keeps rebooting"},
                                   {"polling", "{ address = 0x40010000, value = 0x4 }"},
                                   {"masked-but-listening", ""},
                                   {"reset", ""},
                                   {"idle", ""}}) {
    SeededSource source(1);
    Sim sim(source);
    Fleet fleet(sim);
    fleet.AddBroker("hub");
    fleet.AddFirmware(name, *LoadFirmware("tests/unit/mcu_node/puppet.elf", "mps2-an385"),
                      {.settle = 3s});
    sim.RunFor(1s);
    sim.HealAndSettle();
    const Violation violation = sim.violation().value_or(Violation());
    EXPECT_EQ(violation.rule, *sign == '\0' ? "" : "firmware-dead") << name;
    EXPECT_THAT(violation.detail, HasSubstr(sign));
  }
}

// Each line of its first 2.6 s, after the tenth of a second in which it came.
std::vector<std::string> LinesOfANucleo(uint64_t seed) {
  SeededSource source(seed);
  std::vector<std::string> lines;
  Sim sim(source);
  auto& board = sim.Make<BoardNode>(
      sim, "nucleo", *LoadFirmware("tests/unit/mcu_node/nucleo.elf", "nucleo-f429zi"));
  board.OnConsoleLine([&](std::string_view line) {
    lines.push_back(std::to_string(sim.now().time_since_epoch() / 100ms).append(" ").append(line));
  });
  sim.RunFor(2600ms);
  EXPECT_FALSE(sim.violation());
  return lines;
}

TEST(BoardNode, ANucleoKeepsTimeAtTheClockThatItSets) {
  const std::vector<std::string> lines = LinesOfANucleo(1);
  EXPECT_THAT(lines, ElementsAre("0 flags 0e000000", HasSubstr("0 random"), "0 id 0a000001",
                                 "10 second 00000001", "20 second 00000002", "25 flags 24000000",
                                 HasSubstr("25 random"), "25 id 0a000001"));
  EXPECT_EQ(LinesOfANucleo(1), lines);
  EXPECT_NE(LinesOfANucleo(2).at(1), lines.at(1));
}

TEST(BoardNode, LosesPowerAtAnExactInstruction) {
  for (const uint64_t count : {1, 2, 777, 30'001}) {
    Puppet puppet("idle");
    puppet.board.CutPowerAfter(count, 1h);
    puppet.sim.RunFor(1s);
    EXPECT_FALSE(puppet.board.node().up());
    EXPECT_EQ(puppet.board.board().instructions(), count);
  }
}

TEST(BoardNode, APowerLossTearsAFlashWrite) {
  std::set<std::string> outcomes;
  for (uint64_t seed = 1; seed <= 8; ++seed) {
    Puppet puppet("flash", seed);
    puppet.board.CutPowerAtFlashOperation(1, 1s);
    puppet.sim.RunFor(1110ms);
    outcomes.insert(puppet.lines.at(1));
  }
  EXPECT_GT(outcomes.size(), 3);
}

}  // namespace
}  // namespace dejanet::hw
