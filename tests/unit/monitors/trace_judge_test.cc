// The judge on hand-made events, with no simulator.

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/scenarios/mqtt_trace_judge.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using Kind = TraceEvent::Kind;

constexpr std::string_view kConnect = "\x10\x0d\0\4MQTT\4\2\0\x0a\0\1d"sv;  // Keepalive 10 s.
constexpr std::string_view kConnack = "\x20\2\0\0"sv;
constexpr std::string_view kPingreq = "\xc0\0"sv;
constexpr std::string_view kDisconnect = "\xe0\0"sv;

class TraceJudge : public testing::Test, private MqttTraceJudge::Environment {
 protected:
  static constexpr NodeIndex kClient = 0;
  static constexpr NodeIndex kBroker = 1;

  TraceJudge() : judge_(*this) {
    judge_.AddClient(kClient, "client", {.ping_timeout = 5s, .reports_application_events = false});
    judge_.AddBroker(kBroker, "broker", {});
  }

  void Client(Kind kind, std::string_view bytes = {}, int64_t value = 0) {
    judge_.OnEvent(
        {.kind = kind, .initiator = true, .node = kClient, .value = value, .bytes = bytes});
  }
  void Broker(Kind kind, std::string_view bytes = {}, int64_t value = 0) {
    judge_.OnEvent({.kind = kind, .node = kBroker, .value = value, .bytes = bytes});
  }
  void Dial(uint16_t port = kMqttPort) {
    Client(Kind::kConnect, "broker", port);
    Client(Kind::kConnected);
  }
  void Handshake() {
    Dial();
    Client(Kind::kWrite, kConnect);
    Client(Kind::kRead, kConnack);
  }
  std::string Found() { return std::exchange(found_, ""); }
  void TearDown() override { EXPECT_EQ(found_, ""); }

  MqttTraceJudge judge_;
  Time now_{100s};

 private:
  Time ClockOf(NodeIndex /*node*/) override { return now_; }
  Time ClockAfter(NodeIndex /*node*/, Duration ahead) override { return now_ + ahead; }
  bool IsUp(NodeIndex /*node*/) override { return true; }
  void NotJudged(NodeIndex /*node*/, std::string_view note) override { found_ += note; }
  void Broken(const Rule& rule, std::string /*detail*/) override { found_ += rule.name; }

  std::string found_;
};

TEST_F(TraceJudge, JudgesOnlyTheGivenPort) {
  Dial(80);
  Client(Kind::kWrite, kPingreq);
  Client(Kind::kClose);
  EXPECT_EQ(Found(), "");
  Dial();
  Client(Kind::kWrite, kPingreq);
  EXPECT_EQ(Found(), "handshake-order");
}

TEST_F(TraceJudge, JudgesWhatIsOwedOnceSettled) {
  Broker(Kind::kAccept, {}, kMqttPort);
  Broker(Kind::kRead, kConnect);
  judge_.Settled(kClient);
  EXPECT_EQ(Found(), "");
  judge_.Settled(kBroker);
  EXPECT_EQ(Found(), "request-unanswered");
}

TEST_F(TraceJudge, AStallExcusesALatePing) {
  Handshake();
  Client(Kind::kStall, {}, Duration(1min).count());
  now_ += 1min;
  Client(Kind::kWrite, kPingreq);
  Client(Kind::kRead, "\xd0\0"sv);
  EXPECT_EQ(Found(), "");
  now_ += 1min;
  Client(Kind::kWrite, kPingreq);
  EXPECT_EQ(Found(), "ping-late");
}

TEST_F(TraceJudge, ASilenceIsJudgedUpToTheStreamsEnd) {
  for (const auto& [silence, finding] : {std::pair{9s, ""}, std::pair{15s, "ping-late"}}) {
    Handshake();
    now_ += silence;
    Client(Kind::kBroken);
    now_ += 1min;
    Client(Kind::kClose);
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(TraceJudge, EndingTheStreamCountsAsAClose) {
  for (const bool ends_stream : {true, false}) {
    Handshake();
    Client(Kind::kWrite, kDisconnect);
    if (ends_stream) Client(Kind::kFinishWriting);
    now_ += 1min;
    Client(Kind::kClose);
    EXPECT_EQ(Found(), ends_stream ? "" : "connection-left-open");
  }
}

TEST_F(TraceJudge, AnAdvancingUploadIsASignOfLife) {
  for (const bool advances : {true, false}) {
    Handshake();
    now_ += 1s;
    Client(Kind::kWrite, kPingreq);
    now_ += 4s;
    if (advances) Client(Kind::kSendAdvanced);
    now_ += 4s;
    Client(Kind::kClose);
    EXPECT_EQ(Found(), advances ? "" : "dead-link-unnoticed");
  }
}

TEST_F(TraceJudge, BlamesBytesLostInAHastyClose) {
  Handshake();
  Client(Kind::kWrite, kDisconnect);
  Client(Kind::kClose);
  Client(Kind::kDiscard, {}, 2);
  EXPECT_EQ(Found(), "disconnect-lost");
}

TEST_F(TraceJudge, SaysThatUntappedTlsIsNotJudged) {
  Dial();
  Client(Kind::kWrite, "\x16\x03\x01 hello");
  EXPECT_EQ(Found(), "not judged: a connection in TLS has no tap");
}

TEST_F(TraceJudge, ReadsTlsThroughItsTap) {
  Dial();
  Client(Kind::kTapped);
  Client(Kind::kWrite, "\x16\x03\x01 hello");
  Client(Kind::kPlainWrite, kPingreq);
  EXPECT_EQ(Found(), "handshake-order");
}

}  // namespace
}  // namespace dejanet
