#include <algorithm>
#include <chrono>
#include <string>

#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/scenarios/mqtt_protocol.h"
#include "dejanet/sim/task.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;
using testing::Not;

[[maybe_unused]] const bool kRegistered = RegisterMqtt();

// Sends each piece in a write of its own, a second apart.
void AddSender(Sim& sim, const std::string& name, const std::vector<std::string>& pieces) {
  sim.AddNode(name, [pieces](Node& node) {
    Spawn(node, [pieces](Task& task) {
      const ConnectionId server = *task.Connect("server", 1883);
      for (const std::string& piece : pieces) {
        (void)task.Send(server, piece);
        task.Sleep(seconds(1));
      }
    });
  });
}

void AddServer(Sim& sim) {
  sim.AddNode("server", [](Node& node) {
    Spawn(node, [](Task& task) {
      const ConnectionId first = *task.Accept(*task.Listen(1883));
      char bytes[64];
      while (task.Receive(first, bytes).ok()) {
      }
    });
  });
}

std::string TextOf(const Scenario& scenario, const TimelineView& view = {}) {
  CalmSource source;
  const Playback playback = Play(scenario, source);
  return TimelineText(playback.timeline, playback.result.violation, view);
}

TEST(Timeline, KeepsAndMarksTheEvidenceAndFoldsALog) {
  const auto text_with = [](const Evidence& evidence) {
    const Scenario scenario = [&](Sim& sim) {
      AddServer(sim);
      std::vector<std::string> pieces = {std::string("\x10\x0c\0\4MQTT\4\2\0\0\0\0", 14)};
      for (char digit = '0'; digit <= 'z'; ++digit)
        pieces.push_back(std::string("\x30\5\0\1tm", 6) + digit);
      AddSender(sim, "client", pieces);
      sim.RunFor(seconds(100));
      for (int line = 1; line <= 9; ++line) sim.node(0).Note("log " + std::to_string(line));
      sim.Fail({.rule = "lost", .evidence = evidence});
    };
    return TextOf(scenario, {.most_lines = 20});
  };
  const std::string plain = text_with({});
  EXPECT_THAT(plain, Not(HasSubstr("mM")));
  EXPECT_THAT(plain,
              testing::AllOf(HasSubstr("log 2"), Not(HasSubstr("log 5")), HasSubstr("log 9")));
  const std::string marked = text_with({.far_clues = {"\"mM\""}, .missing = "PUBACK"});
  EXPECT_THAT(marked,
              testing::ContainsRegex("[*] client -> server +PUBLISH qos=0 \"t\" 2 bytes \"mM\"\n"));
  EXPECT_EQ(std::ranges::count(marked, '*'), 1);
  EXPECT_THAT(marked, HasSubstr("BROKEN lost: no PUBACK by now"));
}

TEST(Timeline, KeepsToTheVersionOfAFaultyConnect) {
  const std::string text = TextOf([](Sim& sim) {
    AddServer(sim);
    // The reserved flag is set. MQTT 5 would take the payload for properties.
    AddSender(sim, "client",
              {std::string("\x10\x0c\0\4MQTT\4\3\0\0\0\0", 14), std::string("\x30\4\0\1tm", 6)});
    sim.RunFor(seconds(5));
  });
  EXPECT_THAT(text, testing::AllOf(HasSubstr("malformed"), HasSubstr("PUBLISH qos=0")));
}

TEST(Timeline, ShowsWholePacketsHoweverTheyWereWritten) {
  const std::string text = TextOf([](Sim& sim) {
    AddServer(sim);
    AddSender(sim, "device",
              {std::string("\x10\x0d\0\x04MQ", 6), std::string("TT\x04\x02\0\0\0\x01x\xc0\0", 11)});
    sim.RunFor(seconds(5));
  });
  EXPECT_THAT(text, testing::ContainsRegex(
                        "1.003000 +device -> server +CONNECT.*\n.*device -> server +PINGREQ\n"));
}

TEST(Timeline, SaysWhatWasReadLateOrNever) {
  const std::string text = TextOf([](Sim& sim) {
    AddServer(sim);
    AddSender(sim, "device", {"one", "two", "three", "four"});
    sim.RunFor(std::chrono::milliseconds(500));
    sim.faults().Partition(sim.node(1), seconds(1));
    sim.RunFor(seconds(2));
    sim.faults().Partition(sim.node(1), seconds(10));
    sim.RunFor(seconds(1));
  });
  EXPECT_THAT(text, HasSubstr("3 bytes \"one\"\n"));
  EXPECT_THAT(text, HasSubstr("FAULT partition for 1s"));
  EXPECT_THAT(text, HasSubstr("\"two\"  (read 498ms later)"));
  EXPECT_THAT(text, HasSubstr("\"four\"  (not read)"));
}

TEST(Timeline, ALongOneKeepsToTheNodesThatTheViolationNames) {
  const Scenario scenario = [](Sim& sim) {
    AddServer(sim);
    AddSender(sim, "culprit", std::vector<std::string>(30, "c"));
    AddSender(sim, "bystander", std::vector<std::string>(30, "b"));
    sim.RunFor(seconds(40));
    sim.Fail("some-rule", "culprit sent too much");
  };
  const std::string text = TextOf(scenario, {.most_lines = 20});
  EXPECT_THAT(text, HasSubstr("only what concerns culprit"));
  EXPECT_THAT(text, HasSubstr("more events"));
  EXPECT_THAT(text, HasSubstr("BROKEN some-rule"));
  EXPECT_THAT(text, Not(HasSubstr("bystander")));
  EXPECT_THAT(TextOf(scenario, {.most_lines = 0}), HasSubstr("bystander -> server"));
}

TEST(Timeline, PingsDoNotCrowdOutTheCause) {
  const Scenario scenario = [](Sim& sim) {
    std::vector<std::string> packets(101, std::string("\xc0\0", 2));
    packets[0] = std::string("\x10\x0d\0\x04MQTT\x04\x02\0\0\0\x01x", 15);
    packets[50] = std::string("\x40\x02\0\x07", 4);
    AddServer(sim);
    AddSender(sim, "device", packets);
    sim.RunFor(std::chrono::milliseconds(100'500));
  };
  EXPECT_THAT(
      TextOf(scenario, {.most_lines = 20}),
      testing::ContainsRegex("45 more ping packets\n.*PUBACK id=7.*46 more ping packets\n"));
  EXPECT_THAT(TextOf(scenario, {.most_lines = 0}), Not(HasSubstr("more ping")));
}

TEST(Timeline, LaterFaultsDoNotCrowdOutAnEarlyOneOrThePacketThatWasLost) {
  const Scenario scenario = [](Sim& sim) {
    AddServer(sim);
    AddSender(sim, "device", std::vector<std::string>(100, "d"));
    sim.RunFor(seconds(20));
    AddSender(sim, "ignored", {"lost"});
    for (int length = 1; length <= 4; ++length) {
      sim.RunFor(seconds(15));
      sim.faults().Partition(sim.node(1), seconds(length));
    }
    sim.RunFor(seconds(20));
  };
  const std::string text = TextOf(scenario, {.most_lines = 30});
  EXPECT_THAT(text, HasSubstr("FAULT partition for 1s"));
  EXPECT_THAT(text, HasSubstr("\"lost\"  (not read)"));
}

TEST(Timeline, ANoteCannotForgeALine) {
  EXPECT_THAT(
      TextOf([](Sim& sim) { sim.AddNode("node", [](Node& node) { node.Note("a\nBROKEN\x1b"); }); }),
      HasSubstr("# a\\x0aBROKEN\\x1b\n"));
}

}  // namespace
}  // namespace dejanet
