#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using enum PropertyId;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;

constexpr int kSender = 0;
constexpr int kReader = 1;

Rig Subscribed(const BrokerSettings& settings, NumberProperties reader = {}) {
  Rig rig(settings);
  rig.Resume(kSender, "sender");
  rig.Resume(kReader, "reader", reader);
  rig.Subscribe(kReader, "t", {kQos2});
  return rig;
}

void PublishEach(Rig& rig, const Lines& payloads, Qos qos) {
  for (const std::string& payload : payloads) {
    rig.Publish(kSender, payload, qos);
    if (qos == kQos2) rig.Say(kSender, Pubrel{1});
  }
}

TEST(Quota, AFullQueueRefusesTheNewcomerAloud) {
  Rig rig = Subscribed({.max_inflight_messages = 2, .max_queued_messages = 3});
  PublishEach(rig, {"a", "b", "c", "d", "e", "f"}, kQos1);
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("a"), EndsWith("b")));
  EXPECT_THAT(rig.dropped, ElementsAre(Pair("f", DropCause::kQueueFull)));
  EXPECT_THAT(rig.log, ElementsAre(HasSubstr("\"reader\" has a full queue")));
  EXPECT_EQ(rig.machine.stats().messages_dropped, 1);
  for (int i = 0; i < 4; ++i) rig.Say(kReader, Puback{1});
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("c"), EndsWith("d"), EndsWith("e")));
}

TEST(Quota, Qos0TakesNoSlotAndZeroMeansUnlimited) {
  Rig rig = Subscribed({.max_inflight_messages = 1, .max_queued_messages = 0});
  PublishEach(rig, Lines(2000, "a"), kQos1);
  PublishEach(rig, {"b", "c"}, kQos0);
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("a"), EndsWith("b"), EndsWith("c")));
  EXPECT_THAT(rig.dropped, IsEmpty());
}

TEST(Quota, OnlyTheEndOfAnExchangeFreesItsSlot) {
  Rig rig = Subscribed({.max_inflight_messages = 1});
  PublishEach(rig, {"a", "b", "c"}, kQos2);
  rig.Heard(kReader);
  for (const Packet& ack : {Packet(Pubcomp{1}), Packet(Puback{7}), Packet(Pubrec{1})}) {
    rig.Say(kReader, ack);
  }
  EXPECT_THAT(rig.Heard(kReader), ElementsAre("PUBREL id=1"));
  rig.Say(kReader, Pubcomp{1});
  rig.Say(kReader, Pubrec{1, Reason::kQuotaExceeded});
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("b"), EndsWith("c")));
}

TEST(Quota, AnOversizeMessageIsDiscardedWithItsSlot) {
  Rig rig = Subscribed({.max_inflight_messages = 1}, With(kMaximumPacketSize, 30));
  PublishEach(rig, {std::string(30, 'x'), "b"}, kQos1);
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("b")));
  EXPECT_EQ(rig.dropped.at(0).second, DropCause::kTooLarge);
}

TEST(Quota, ARepeatedQos2IdentifierIsOnlyAcknowledged) {
  Rig rig = Subscribed({.max_inflight_messages = 1});
  for (int i = 0; i < 3; ++i) rig.Publish(kSender, "a", kQos2, 5);
  EXPECT_EQ(rig.Heard(kSender), Lines(3, "PUBREC id=5"));
  rig.Wait(seconds(3000));
  rig.Resume(kSender, "sender");
  rig.Publish(kSender, "a", kQos2, 5);
  rig.Say(kSender, Pubrel{5});
  rig.Say(kSender, Pubrel{5});
  EXPECT_THAT(rig.Heard(kSender), ElementsAre("PUBREC id=5", "PUBCOMP id=5", HasSubstr("0x92")));
  EXPECT_EQ(rig.machine.stats().messages_received, 1);
  EXPECT_THAT(rig.Heard(kReader), SizeIs(1));  // And nothing was resent on a timer.
}

TEST(Quota, BytesAreTestedBeforeAdding) {
  Rig rig = Subscribed({.max_inflight_bytes = 100, .max_queued_bytes = 100});
  PublishEach(rig, Lines(5, std::string(60, 'x')), kQos1);
  EXPECT_THAT(rig.Heard(kReader), SizeIs(2));
  EXPECT_THAT(rig.dropped, SizeIs(1));
  rig.Say(kReader, Puback{2});
  EXPECT_THAT(rig.Heard(kReader), SizeIs(1));
}

TEST(Quota, Qos0IsQueuedOfflineOnlyOnRequest) {
  for (const bool queued : {false, true}) {
    Rig rig = Subscribed({.queue_qos0_messages = queued});
    rig.Lose(kReader);
    PublishEach(rig, {"a"}, kQos0);
    rig.Resume(kReader, "reader");
    EXPECT_THAT(rig.Heard(kReader), SizeIs(queued ? 1 : 0));
  }
}

TEST(Quota, TheWindowIsAdvertisedAndTheSmallerOneHolds) {
  EXPECT_THAT(Rig().Join(0, {}), HasSubstr("receive-max=20"));
  EXPECT_THAT(Rig({.max_inflight_messages = 0}).Join(0, {}), Not(HasSubstr("receive-max")));
  EXPECT_THAT(Rig().Resume(0, "a", With(kReceiveMaximum, 0)), HasSubstr("CONNACK 0x82"));
  for (const auto& [theirs, sent] : {std::pair(2, 2), std::pair(9, 3)}) {
    Rig rig = Subscribed({.max_inflight_messages = 3}, With(kReceiveMaximum, theirs));
    PublishEach(rig, Lines(5, "a"), kQos1);
    EXPECT_THAT(rig.Heard(kReader), SizeIs(sent));
  }
}

TEST(Quota, OverrunningTheInboundWindowDisconnectsOnlyThoseWhoWereTold) {
  Rig rig({.max_inflight_messages = 2});
  rig.Join(0, {});
  rig.Join(1, {.version = Version::k311});
  for (uint16_t id = 1; id <= 3; ++id) {
    rig.Publish(0, "a", kQos2, id);
    rig.Publish(1, "a", kQos2, id);
  }
  EXPECT_THAT(rig.Heard(0),
              ElementsAre("PUBREC id=1", "PUBREC id=2", HasSubstr("DISCONNECT 0x93"), "closed"));
  EXPECT_THAT(rig.Heard(1), ElementsAre("PUBREC id=1", "PUBREC id=2", "PUBREC id=3"));
}

TEST(Quota, ResumeResendsInOrderWithinTheNewWindow) {
  Rig rig = Subscribed({});
  PublishEach(rig, {"a", "b", "c", "d", "e"}, kQos1);
  EXPECT_THAT(rig.Resume(kReader, "reader", With(kReceiveMaximum, 2)),
              HasSubstr("session-present"));
  EXPECT_THAT(rig.Heard(kReader),
              ElementsAre("PUBLISH qos=1 id=1 dup \"t\" a", "PUBLISH qos=1 id=2 dup \"t\" b"));
  rig.Say(kReader, Puback{1});
  EXPECT_THAT(rig.Heard(kReader), ElementsAre("PUBLISH qos=1 id=3 dup \"t\" c"));
}

TEST(Quota, PendingReleasesCountButAreNeverWithheld) {
  Rig rig = Subscribed({});
  PublishEach(rig, {"a", "b", "c", "d"}, kQos2);
  for (uint16_t id = 1; id <= 3; ++id) rig.Say(kReader, Pubrec{id});
  rig.Resume(kReader, "reader", With(kReceiveMaximum, 2));
  rig.Say(kReader, Pubcomp{1});
  EXPECT_THAT(rig.Heard(kReader), ElementsAre("PUBREL id=1", "PUBREL id=2", "PUBREL id=3"));
  rig.Say(kReader, Pubcomp{2});
  EXPECT_THAT(rig.Heard(kReader), ElementsAre("PUBLISH qos=2 id=4 dup \"t\" d"));
}

TEST(Quota, AWiderWindowAppliesAtOnce) {
  Rig rig = Subscribed({.max_inflight_messages = 1});
  PublishEach(rig, Lines(5, "a"), kQos1);
  rig.Update({.max_inflight_messages = 3});
  EXPECT_THAT(rig.Heard(kReader), SizeIs(3));
}

TEST(Quota, ExpiredMessagesMakeWayAndTheRestShowTheirAge) {
  Rig rig = Subscribed({.max_inflight_messages = 1});
  rig.Lose(kReader);
  for (const uint32_t lifetime : {5, 5, 60}) {
    rig.Say(kSender, Publish{"t", "a", kQos1, false, false, 1,
                             With(kMessageExpiryInterval, lifetime).properties()});
  }
  rig.Wait(seconds(10));
  EXPECT_THAT(rig.dropped,
              ElementsAre(Pair("a", DropCause::kExpired), Pair("a", DropCause::kExpired)));
  rig.Resume(kReader, "reader");
  EXPECT_THAT(rig.Heard(kReader), ElementsAre("PUBLISH qos=1 id=1 expiry=50 \"t\" a"));
}

TEST(Congestion, MessagesWaitInTheSessionAndOthersGoOn) {
  Rig rig = Subscribed({});
  rig.Subscribe(kSender, "t", {kQos0});
  rig.clients[kReader].congested = true;
  PublishEach(rig, {"a", "b", "c"}, kQos1);
  EXPECT_THAT(rig.Heard(kSender), SizeIs(6));
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("a")));
  rig.Relieve(kReader);
  EXPECT_THAT(rig.Heard(kReader), ElementsAre(EndsWith("b"), EndsWith("c")));
}

TEST(Congestion, AClientThatNeverReadsItsAnswersIsNoLongerRead) {
  Rig rig;
  rig.Join(0, {});
  rig.clients[0].congested = true;
  const std::string ping = BytesOf(Pingreq{});
  std::string pings;
  for (int i = 0; i < 140'000; ++i) pings += ping;
  rig.Write(0, pings);
  EXPECT_TRUE(rig.clients[0].paused);
  EXPECT_LT(rig.clients[0].heard.size(), 132'000);
  rig.Relieve(0);
  EXPECT_EQ(rig.Heard(0).size(), 140'000);
}

}  // namespace
}  // namespace dejanet::mqtt
