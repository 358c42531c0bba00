// Each way in which a conversation may be captured, with an innocent broker and a guilty one.

#include <netinet/tcp.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/unit/capture/wire.h"

namespace dejanet::capture {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr size_t kPublishAt = 5;  // Among the frames of Talk(), from 0.

std::string MismatchAt(int frame) { return "acknowledgement-mismatch at " + std::to_string(frame); }

TEST(Capture, IsReadInEachFormat) {
  for (const int link : {DLT_EN10MB, DLT_NULL, DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_RAW}) {
    for (int options = 0; options < 12; ++options) {
      const Format format{link, options / 4, (options & 1) != 0, (options & 2) != 0};
      SCOPED_TRACE(testing::Message() << "link " << link << ", options " << options);
      EXPECT_THAT(Verdicts(FramesOf(Talk(false)), format), IsEmpty());
      EXPECT_THAT(Verdicts(FramesOf(Talk(true)), format), ElementsAre(MismatchAt(7)));
    }
  }
}

TEST(Capture, ShowsABrokerOnAnyPortByItsConnect) {
  EXPECT_THAT(Verdicts(FramesOf(Talk(true)), {.port = 4000}), ElementsAre(MismatchAt(7)));
}

TEST(Capture, MayHaveSequenceNumbersThatWrap) {
  EXPECT_THAT(Verdicts(FramesOf(Talk(false), UINT32_MAX - 20)), IsEmpty());
  EXPECT_THAT(Verdicts(FramesOf(Talk(true), UINT32_MAX - 20)), ElementsAre(MismatchAt(7)));
}

TEST(Capture, NamesTheGuiltyEnd) {
  std::vector<Turn> talk = Talk(false);
  talk.back() = talk.front();
  const Report report = JudgeFile(FileOf(FramesOf(talk))).value();
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].violation.subject, "10.0.0.2:50000");
  EXPECT_THAT(Verdicts(FramesOf(talk), {}, {.judges_clients = false}), IsEmpty());
  EXPECT_EQ(JudgeFile(FileOf(FramesOf(Talk(true))))->findings.at(0).violation.subject,
            "10.0.0.1:1883");
}

TEST(Capture, CountsRetransmittedBytesOnce) {
  for (const bool guilty : {false, true}) {
    std::vector<Frame> frames = FramesOf(Talk(guilty));
    // The first comes with the CONNECT again, as TCP may join segments when it resends.
    Frame joined = frames[3];
    joined.payload += frames[kPublishAt].payload;
    frames.insert(frames.begin() + kPublishAt, {joined, frames[kPublishAt]});
    EXPECT_EQ(Verdicts(frames), guilty ? std::vector{MismatchAt(9)} : std::vector<std::string>());
  }
}

TEST(Capture, PutsSegmentsInOrder) {
  for (const bool guilty : {false, true}) {
    std::vector<Frame> frames = FramesOf(Talk(guilty));
    Frame tail = frames[kPublishAt];
    tail.sequence += 3;
    tail.payload.erase(0, 3);
    frames[kPublishAt].payload.resize(3);
    frames.insert(frames.begin() + kPublishAt, tail);
    EXPECT_EQ(Verdicts(frames), guilty ? std::vector{MismatchAt(8)} : std::vector<std::string>());
  }
}

// Without its PUBLISH, the PUBREC would seem to answer nothing.
TEST(Capture, WithAMissingSegmentIsNotJudgedFromThere) {
  std::vector<Frame> frames = FramesOf(Talk(false));
  frames.erase(frames.begin() + kPublishAt);
  EXPECT_THAT(Verdicts(frames), ElementsAre(HasSubstr("from where segments are missing")));
}

TEST(Capture, OfFramesThatWereCutShortIsNotJudged) {
  EXPECT_THAT(Verdicts(FramesOf(Talk(false)), {.snap_length = 60}),
              ElementsAre(HasSubstr("from where segments are missing")));
}

TEST(Capture, MayBeginInsideAConnection) {
  const auto verdicts = [](bool guilty) {
    const auto publish = [](std::string_view payload, uint16_t id) {
      return BytesOf(
          mqtt::Publish{
              .topic = "t", .payload = payload, .qos = mqtt::Qos::kAtLeastOnce, .packet_id = id},
          mqtt::Version::k311);
    };
    // The PUBACK answers a message that was never seen.
    std::vector<Frame> frames = FramesOf({{true, BytesOf(mqtt::Puback{9}, mqtt::Version::k311)},
                                          {false, publish("on", 1)},
                                          {false, publish("off", guilty ? 1 : 2)}});
    frames.erase(frames.begin(), frames.begin() + 3);
    return Verdicts(frames);
  };
  const std::string doubt = "not judged: what a connection did before the capture";
  const auto unseen = HasSubstr("not judged: a message that may have reached it");
  EXPECT_THAT(verdicts(false), ElementsAre(unseen, doubt));
  EXPECT_THAT(verdicts(true), ElementsAre("packet-id-in-use at 3", unseen, doubt));
}

TEST(Capture, IsReadInsideWebSocket) {
  const auto verdicts = [](bool guilty) {
    std::vector<Turn> talk = Talk(guilty);
    for (auto& [from_client, bytes] : talk) {
      const auto size = static_cast<char>(bytes.size() | (from_client ? 0x80 : 0));
      for (char& byte : bytes) byte = static_cast<char>(byte ^ (from_client ? 'k' : 0));
      bytes.insert(0, std::string("\x82") + size + (from_client ? "kkkk" : ""));
    }
    const std::string upgrade =
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: mqtt\r\n";
    talk.insert(talk.begin(),
                {{true, "GET /mqtt HTTP/1.1\r\nHost: hub\r\n" + upgrade +
                            "Sec-WebSocket-Version: 13\r\n"
                            "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"},
                 {false, "HTTP/1.1 101 Switching Protocols\r\n" + upgrade +
                             "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"}});
    return Verdicts(FramesOf(talk), {.port = 8080});
  };
  EXPECT_THAT(verdicts(false), IsEmpty());
  EXPECT_THAT(verdicts(true), ElementsAre(MismatchAt(9)));
}

// The broker may have been shut down, which the wire does not show.
TEST(Capture, MakesAClosedConnectionAFindingOnlyUnderAPromise) {
  std::vector<Turn> talk = Talk(false);
  talk.resize(2);
  talk.push_back({false, ""});
  std::vector<Frame> frames = FramesOf(talk);
  frames.back().flags |= TH_FIN;
  frames.back().second = 10;
  const Report report = JudgeFile(FileOf(frames)).value();
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_EQ(report.advice.at(0).violation.rule, "needless-disconnect");
  EXPECT_THAT(Verdicts(frames, {}, {.promise = BrokerPromise()}),
              ElementsAre("needless-disconnect at 6"));
}

TEST(Capture, SaysThatARestartWouldExcuseALoss) {
  std::vector<Turn> talk = Talk(false);
  talk.push_back({true, ""});
  std::vector<Frame> frames = FramesOf(talk);
  frames.back().flags |= TH_RST;
  for (const Frame& frame : FramesOf(Talk(false), 5000)) frames.push_back(frame);
  BrokerPromise promise;
  EXPECT_THAT(Verdicts(frames, {}, {.promise = promise}),
              ElementsAre(HasSubstr("it may have restarted")));
  promise.durability = Durability::kBeforeAcknowledging;
  EXPECT_THAT(Verdicts(frames, {}, {.promise = promise}), IsEmpty());
}

TEST(Capture, ThatEndsInsideAFrameIsJudgedUpToThere) {
  std::string file = FileOf(FramesOf(Talk(true)));
  file.resize(file.size() - 5);
  const Report report = JudgeFile(file).value();
  EXPECT_EQ(report.findings.size(), 1);
  EXPECT_THAT(report.coverage.not_judged,
              Contains(testing::Key(testing::Pair(HasSubstr("what follows frame 7"), ""))));
}

TEST(Capture, OfAnotherKindIsRefused) {
  EXPECT_THAT(std::string(JudgeFile("Dear diary, nothing happened today.").status().message()),
              HasSubstr("not a pcap or pcapng file"));
  EXPECT_THAT(std::string(JudgeFile(FileOf({}, {.link = DLT_IEEE802_11})).status().message()),
              HasSubstr("its link is 802.11"));
}

}  // namespace
}  // namespace dejanet::capture
