#include "dejanet/scenarios/websocket_tap.h"

#include <map>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace dejanet {
namespace {

using namespace std::string_view_literals;
using Kind = TraceEvent::Kind;

constexpr std::string_view kRequest = "GET / HTTP/1.1\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n";
constexpr std::string_view kStatus = "HTTP/1.1 101 Switching Protocols\r\n";
constexpr std::string_view kChoice = "Sec-WebSocket-Protocol: mqtt\r\n";

// A broker's end.
class Tap : public testing::Test, private WebSocketTap::Sink {
 protected:
  Tap() { tap_.OnOpening({.kind = Kind::kAccept}, /*judged=*/true); }

  // A byte at a time.
  void Feed(Kind kind, std::string_view bytes) {
    for (const char& byte : bytes) {
      const TraceEvent event{.kind = kind, .bytes = {&byte, 1}};
      if (tap_.Claims(event)) {
        tap_.Unwrap(event, *this);
      } else {
        Pass(event);
      }
    }
  }
  void Upgrade(std::string_view fields = kChoice) {
    Feed(Kind::kRead, kRequest);
    Feed(Kind::kWrite, std::string(kStatus).append(fields).append("\r\n"));
  }

  WebSocketTap tap_;
  std::map<Kind, std::string> passed_;
  std::string fault_;
  bool gave_up_ = false;

 private:
  void Pass(const TraceEvent& event) override { passed_[event.kind] += event.bytes; }
  void PassFault(const TraceEvent& /*event*/, const char* cause) override { fault_ = cause; }
  void GiveUp(const TraceEvent& /*event*/) override { gave_up_ = true; }
};

TEST_F(Tap, JoinsFragmentsAroundAPingAndUnmasksThem) {
  Upgrade();
  Feed(Kind::kRead, "\x02\x82    MQ\x89\x81    ?\x80\x82    TT"sv);
  Feed(Kind::kWrite, "\x8A\x01?\x82\x02ok"sv);
  EXPECT_EQ(passed_[Kind::kPlainRead], "mqtt");
  EXPECT_EQ(passed_[Kind::kPlainWrite], "ok");
  EXPECT_EQ(fault_, "");
  EXPECT_FALSE(passed_.contains(Kind::kPlainEnd));
  Feed(Kind::kRead, "\x88\x80    "sv);
  EXPECT_TRUE(passed_.contains(Kind::kPlainEnd));
}

TEST_F(Tap, DropsWhatTheNodesOwnTapSays) {
  Upgrade();
  Feed(Kind::kPlainRead, "twice");
  EXPECT_FALSE(passed_.contains(Kind::kPlainRead));
}

TEST_F(Tap, ReportsATextFrame) {
  Upgrade();
  Feed(Kind::kWrite, "\x81\x01x"sv);
  EXPECT_EQ(fault_, "a frame is text (MQTT-6.0.0-1)");
}

TEST_F(Tap, ReportsFramesOutOfPlace) {
  Upgrade();
  Feed(Kind::kRead, "\x80\x81    x"sv);
  EXPECT_EQ(fault_, "a fragment is out of place");
  Feed(Kind::kRead, "\x82\x01x"sv);
  EXPECT_EQ(fault_, "only a client masks frames, and always");
}

TEST_F(Tap, ReportsAMissingSubprotocol) {
  Upgrade("");
  EXPECT_EQ(fault_, "the server did not choose the subprotocol mqtt (MQTT-6.0.0-4)");
}

TEST_F(Tap, LeavesCompressedFramesUnread) {
  Upgrade("Sec-WebSocket-Extensions: permessage-deflate\r\n");
  Feed(Kind::kRead, "\xC2");
  EXPECT_EQ(passed_[Kind::kRead], std::string(kRequest) + "\xC2");
  EXPECT_FALSE(passed_.contains(Kind::kTapped));
}

TEST_F(Tap, ReadsTheFramesThatATapShowsInsideTls) {
  Feed(Kind::kRead, "\x16\x03");
  Feed(Kind::kPlainRead, kRequest);
  Feed(Kind::kPlainWrite, std::string(kStatus).append(kChoice).append("\r\n\x82\2hi"));
  EXPECT_EQ(passed_[Kind::kRead], "\x16\x03");
  EXPECT_EQ(passed_[Kind::kPlainWrite], "hi");
  EXPECT_FALSE(gave_up_);
}

TEST_F(Tap, GivesUpOnCompressedFramesInsideTls) {
  Feed(Kind::kRead, "\x16\x03");
  Feed(Kind::kPlainRead, kRequest);
  Feed(Kind::kPlainWrite, std::string(kStatus) + "Sec-WebSocket-Extensions: x\r\n\r\n\xC2");
  EXPECT_TRUE(gave_up_);
  EXPECT_FALSE(passed_.contains(Kind::kPlainWrite));
}

TEST_F(Tap, LeavesPlainMqttAlone) {
  Feed(Kind::kRead, "\x10GET ");
  EXPECT_EQ(passed_[Kind::kRead], "\x10GET ");
  EXPECT_EQ(passed_.size(), 1);
}

}  // namespace
}  // namespace dejanet
