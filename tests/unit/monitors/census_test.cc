// The census on hand-made events, with no simulator.

#include <string>
#include <string_view>

#include "dejanet/scenarios/mqtt_census.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using namespace std::string_literals;
using namespace std::string_view_literals;
using Kind = TraceEvent::Kind;
using Role = MqttCensus::Role;

constexpr std::string_view kConnect = "\x10\x0d\0\4MQTT\4\2\0\x0a\0\1d"sv;
constexpr std::string_view kConnack = "\x20\2\0\0"sv;
constexpr std::string_view kSubscribe = "\x82\6\0\1\0\1t\0"sv;
constexpr std::string_view kPublish = "\x30\3\0\1t"sv;

class Census : public testing::Test {
 protected:
  Census() {
    census_.Add(0, "device", Role::kFreeClient);
    census_.Add(1, "hub", Role::kBroker);
  }

  void Open(bool client_judged = true, bool broker_judged = true) {
    census_.OnOpening({.kind = Kind::kConnect, .initiator = true, .node = 0}, client_judged);
    census_.OnOpening({.kind = Kind::kAccept, .node = 1}, broker_judged);
  }
  void Pass(Kind kind, bool at_client, std::string_view bytes) {
    for (size_t i = 0; i < bytes.size(); i += piece_)
      census_.OnEvent({.kind = kind, .initiator = at_client, .bytes = bytes.substr(i, piece_)});
  }
  void ToBroker(std::string_view bytes) {
    Pass(Kind::kWrite, /*at_client=*/true, bytes);
    Pass(Kind::kRead, /*at_client=*/false, bytes);
  }
  void ToClient(std::string_view bytes) {
    Pass(Kind::kWrite, /*at_client=*/false, bytes);
    Pass(Kind::kRead, /*at_client=*/true, bytes);
  }
  void Handshake() {
    ToBroker(kConnect);
    ToClient(kConnack);
  }

  Coverage Report() const {
    Coverage coverage;
    census_.Report(coverage, /*had_faults=*/false);
    return coverage;
  }
  std::string Counts() const {
    std::string text;
    for (const auto& [name, count] : Report().counts) text += std::to_string(count) + " ";
    return text;
  }
  Gap GapOf(std::string_view subject) const {
    for (const auto& [key, gap] : Report().gaps) {
      if (gap.subject == subject) return gap;
    }
    return {};
  }

  MqttCensus census_;
  size_t piece_ = 1000;
};

TEST_F(Census, CountsEachPacketOnceInAnyFragments) {
  const std::string large = "\x30\xcb\1\0\1t"s + std::string(200, '\x30');
  for (const size_t piece : {1, 2, 3, 7, 1000}) {
    piece_ = piece;
    Open();
    Handshake();
    ToBroker(std::string(kSubscribe) + large + "\xc0\0"s + std::string(kPublish));
    ToClient(large + large.substr(0, 100));
  }
  EXPECT_EQ(Counts(), "5 10 5 ");
  EXPECT_TRUE(Report().gaps.empty());
}

TEST_F(Census, CountsAtWhicheverEndIsJudged) {
  for (const bool at_client : {true, false}) {
    Open(at_client, !at_client);
    Handshake();
    ToBroker(kPublish);
    ToClient(kPublish);
    EXPECT_EQ(GapOf("hub").reason.empty(), !at_client);
  }
  EXPECT_EQ(Counts(), "2 2 2 ");
}

TEST_F(Census, TakesAClientThatDoesNotWaitForItsConnackAsJudged) {
  Open();
  ToBroker(kConnect);
  EXPECT_EQ(GapOf("device").reason, "was never judged: its CONNECT was never answered");
  Pass(Kind::kWrite, /*at_client=*/false, kConnack);
  EXPECT_TRUE(Report().gaps.empty());
}

TEST_F(Census, DoesNotTakeAConnectionThatCannotBeReadAsJudged) {
  for (const std::string_view opening : {"\x10\x0f\0\6MQIsdp\3\2\0\0\0\1c"sv, "\x16\3\1\0\0"sv}) {
    Open();
    ToBroker(opening);
    ToClient(kConnack);
  }
  EXPECT_EQ(Counts(), "0 0 0 ");
  EXPECT_EQ(Report().gaps.size(), 2);
}

TEST_F(Census, OnlyWarnsOfADeviceThatPublishesAndIsSentNoCommand) {
  Open();
  Handshake();
  ToBroker(kSubscribe);
  ToBroker(kPublish);
  EXPECT_EQ(GapOf("device").excuse, Gap::Excuse::kWorkload);  // No message has flowed at all.
  Open(/*client_judged=*/false);
  Handshake();
  ToClient(kPublish);
  EXPECT_EQ(GapOf("device").excuse, Gap::Excuse::kHarmless);
  census_.Add(0, "device", Role::kDrivenClient);
  EXPECT_EQ(GapOf("device").excuse, Gap::Excuse::kWorkload);
}

TEST_F(Census, AsksOnlyForTheSubjectsOfAGeneralSearch) {
  census_.Add(2, "drawn", Role::kDrivenClient);
  census_.set_clients_drawn();
  EXPECT_EQ(Report().gaps.size(), 2);
  EXPECT_EQ(GapOf("device").excuse, Gap::Excuse::kNone);
  EXPECT_EQ(GapOf("hub").excuse, Gap::Excuse::kLuck);
}

}  // namespace
}  // namespace dejanet
