// What a client's reports are held to. Each finding has an innocent twin.

#include <functional>
#include <string>
#include <string_view>

#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/console/reports.h"
#include "dejanet/sim/task.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using std::literals::operator""sv;

constexpr auto kConnect = "\x10\x0D\0\4MQTT\4\2\0\0\0\1c"sv;
constexpr auto kSubscribe = "\x82\6\0\7\0\1t\0"sv;
constexpr auto kPublish = "\x32\6\0\1t\0\1m"sv;
constexpr char kAccepted[] = "accepted topic=t qos=1 payload=m";
constexpr char kCompleted[] = "completed payload=m";
constexpr char kReceived[] = "received topic=t qos=0 payload=m";

// Plays a client against dejanet's broker, and gives the rule that it broke. After CONNECT, each
// line is a packet to write or a report, or is empty to read what has come.
std::string RuleBrokenBy(const std::vector<std::string_view>& lines) {
  SeededSource source(1);
  Sim sim(source);
  Fleet fleet(sim);
  fleet.AddBroker("broker");
  const auto play = [&](Node& node) {
    const int32_t connection = dejanet_connect("broker", 1883, 1000);
    char bytes[100];
    dejanet_send(connection, kConnect.data(), kConnect.size(), 1000);
    dejanet_receive_all(connection, bytes, 4, 1000);
    for (const std::string_view line : lines) {
      if (line.empty()) {
        dejanet_receive_all(connection, bytes, sizeof(bytes), 1000);
      } else if (line[0] >= 'a' && line[0] <= 'z') {
        TakeReport(node, std::string(kReportPrefix).append(line));
      } else {
        dejanet_send(connection, line.data(), line.size(), 1000);
      }
    }
    dejanet_sleep(DEJANET_FOREVER);
  };
  fleet.AddClient(
      "c", {}, TaskClient([&](Node& node) { Spawn(node, [&](Task& /*task*/) { play(node); }); }));
  sim.RunFor(1min);
  sim.HealAndSettle();
  const Violation violation = sim.violation().value_or(Violation());
  return violation.is_error() ? "error" : violation.rule;
}

TEST(Reports, AnAcceptedMessageIsSentBeforeOrAfterItsReport) {
  EXPECT_EQ(RuleBrokenBy({kAccepted, kPublish, ""}), "");
  EXPECT_EQ(RuleBrokenBy({kPublish, "", kAccepted}), "");
  EXPECT_EQ(RuleBrokenBy({kPublish, "", "refused payload=n"}), "");
  EXPECT_EQ(RuleBrokenBy({kAccepted, "failed payload=m"}), "");
  EXPECT_EQ(RuleBrokenBy({kAccepted}), "message-lost");
}

TEST(Reports, APublishCompletesOnceAndAfterItsAcknowledgement) {
  EXPECT_EQ(RuleBrokenBy({kAccepted, kPublish, "", kCompleted}), "");
  EXPECT_EQ(RuleBrokenBy({kPublish, "", kCompleted, kAccepted}), "");
  EXPECT_EQ(RuleBrokenBy({kPublish, "", kCompleted}), "");
  EXPECT_EQ(RuleBrokenBy({kAccepted, kPublish, kCompleted, ""}), "completed-unacknowledged");
  EXPECT_EQ(RuleBrokenBy({kAccepted, kPublish, "", kCompleted, kCompleted}), "completed-twice");
}

TEST(Reports, AMessageIsReceivedAsOftenAsItCame) {
  EXPECT_EQ(RuleBrokenBy({kSubscribe, "", kPublish, ""}), "");
  EXPECT_EQ(RuleBrokenBy({kSubscribe, "", kPublish, "", kReceived}), "");
  EXPECT_EQ(RuleBrokenBy({kSubscribe, "", kPublish, "", kReceived, kReceived}),
            "duplicate-or-invented");
  EXPECT_EQ(RuleBrokenBy({kSubscribe, "", kReceived}), "duplicate-or-invented");
}

TEST(Reports, CallbacksTakeTurns) {
  EXPECT_EQ(RuleBrokenBy({"connected"}), "");
  EXPECT_EQ(RuleBrokenBy({"connected", "connected"}), "callback-out-of-turn");
}

TEST(Reports, AProgramFailsUnderItsOwnRule) {
  EXPECT_EQ(RuleBrokenBy({"fail rule=too-hot detail=99%20degrees"}), "too-hot");
}

TEST(Reports, OneThatCannotBeReadIsNoVerdict) {
  for (const char* report : {"accepted payload=m", "received topic=t qos=3 payload=m", "completed",
                             "completed payload=%4"}) {
    EXPECT_EQ(RuleBrokenBy({report}), "error") << report;
  }
}

TEST(Line, CarriesAnyBytes) {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
  const Line line(Line("verb").Add("a", bytes).Add("empty", "").Add("b", "1 %=").text());
  EXPECT_EQ(line.Flaw(), "");
  EXPECT_EQ(line.Get("a"), bytes);
  EXPECT_EQ(line.Get("empty"), "");
  EXPECT_EQ(line.Get("c"), std::nullopt);
  EXPECT_TRUE(line.text().ends_with(" b=1%20%25="));
}

}  // namespace
}  // namespace dejanet
