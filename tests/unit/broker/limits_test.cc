#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr LimiterOptions kOneASecond{.rate = {1}};

TEST(Limits, Mqtt5IsRefusedAndARefusalCostsNothing) {
  Rig rig({.listeners = {{.bytes = {.rate = {2}}}}, .zones = {{.bytes = {.rate = {10}}}}});
  for (int peer = 0; peer < 6; ++peer) rig.Join(peer, {});
  rig.Publish(0, "abc", kQos2);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("PUBREC id=1 0x97")));
  for (int peer = 0; peer < 6; ++peer) rig.Publish(peer, "ab", kQos2);
  EXPECT_EQ(rig.machine.stats().messages_received, 5);
  EXPECT_THAT(rig.Heard(5), ElementsAre(HasSubstr("0x97")));
  rig.Publish(0, "ab", kQos2);  // A repeat is free.
  EXPECT_EQ(rig.Heard(0), Lines(2, "PUBREC id=1"));
}

TEST(Limits, OtherwiseReadingPausesAndKeepaliveWithIt) {
  Rig rig({.listeners = {{.messages = {.rate = {1, seconds(10)}}}}});
  rig.Join(0, {.version = Version::k311, .keepalive = 1});
  for (uint16_t id = 1; id <= 3; ++id) rig.Publish(0, "a", kQos1, id);
  EXPECT_TRUE(rig.clients[0].paused);
  rig.Wait(milliseconds(19999));
  EXPECT_THAT(rig.Heard(0), ElementsAre("PUBACK id=1", "PUBACK id=2"));
  rig.Wait(milliseconds(1));
  EXPECT_THAT(rig.Heard(0), ElementsAre("PUBACK id=3"));
  EXPECT_EQ(rig.machine.deadline(), rig.now + milliseconds(1500));
}

TEST(Limits, AnOversizePacketPassesOnCredit) {
  Rig rig({.listeners = {{.bytes = {.rate = {10}}}}});
  rig.Join(0, {});
  for (const int size : {5, 40, 10}) rig.Publish(0, std::string(size, 'x'), kQos0);
  EXPECT_EQ(rig.machine.deadline(), rig.now + milliseconds(500));
  rig.Wait(milliseconds(500));
  EXPECT_EQ(rig.machine.stats().messages_received, 2);
  EXPECT_EQ(rig.machine.deadline(), rig.now + seconds(4));
}

TEST(Limits, AZoneServesThoseWhoWaitInTurnAndWakesOnlyOne) {
  Rig rig({.zones = {{.messages = kOneASecond}}});
  rig.Join(9, {});
  rig.Subscribe(9, "t", {});
  for (const int peer : {0, 3, 2, 1}) {
    rig.Join(peer, {});
    for (int i = 0; i < 2; ++i) rig.Publish(peer, std::to_string(peer), kQos0);
  }
  rig.Lose(2);
  rig.Wait(seconds(5));
  std::string order;
  for (const std::string& line : rig.Heard(9)) order += line.back();
  EXPECT_EQ(order, "003131");
  EXPECT_LE(rig.machine.stats().read_pauses, 2 * 6);
}

TEST(Limits, SubscribesAreRefusedInBothVersions) {
  Rig rig({.listeners = {{.subscribes = kOneASecond}}});
  rig.Join(0, {});
  rig.Join(1, {.version = Version::k311});
  for (const int peer : {0, 1}) EXPECT_EQ(rig.Subscribe(peer, "a", {}), "SUBACK id=9 qos=0");
  EXPECT_THAT(rig.Subscribe(0, "b", {}), HasSubstr("0x97"));
  EXPECT_THAT(rig.Subscribe(1, "b", {}), HasSubstr("0x80"));
  rig.Wait(seconds(1));
  EXPECT_EQ(rig.Subscribe(1, "b", {}), "SUBACK id=9 qos=0");
  EXPECT_EQ(rig.machine.stats().subscriptions, 3);
}

TEST(Limits, OneSubscribeSearchesTheRetainedStoreOnlySoOften) {
  Rig rig;
  rig.Join(0, {});
  for (int i = 0; i < 10'000; ++i) {
    rig.Say(0, Publish{.topic = "t/" + std::to_string(i), .payload = "x", .retain = true});
  }
  Buffer list(Heap());
  for (int i = 0; i < 150; ++i) {
    ASSERT_EQ(AppendToList(Subscription{"other/+/" + std::to_string(i)}, list), Error::kNone);
  }
  ASSERT_EQ(AppendToList(Subscription{"exact"}, list), Error::kNone);
  rig.Write(0, BytesOf(Subscribe{1, ListView<Subscription>(list.view())}) + BytesOf(Pingreq{}));
  EXPECT_EQ(rig.machine.stats().subscriptions, 101);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("SUBACK")));
  rig.Wait(milliseconds(1));
  EXPECT_THAT(rig.Heard(0), ElementsAre("PINGRESP"));
}

TEST(Limits, DeliveryIsPacedButNeitherReorderedNorCutShort) {
  Rig rig({.listeners = {{.delivery_messages = {.rate = {2}}, .delivery_bytes = {.rate = {4}}}}});
  rig.Join(0, {});
  rig.Join(1, {});
  for (const char* topic : {"r/1", "r/2", "r/3"}) {
    rig.Say(0, Publish{.topic = topic, .payload = "r", .retain = true});
  }
  rig.Subscribe(1, "#", {kQos1});
  rig.Publish(0, "oversize", kQos1);
  rig.Publish(0, "z", kQos0);
  EXPECT_THAT(rig.Heard(1), SizeIs(2));
  rig.Wait(seconds(1));
  EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("r/3"), EndsWith("oversize")));
  rig.Wait(seconds(2));
  EXPECT_THAT(rig.Heard(1), ElementsAre(EndsWith("z")));
}

TEST(Limits, AnUpdateFreesWaitingClientsAndAnIdenticalOneDoesNot) {
  BrokerSettings settings{.listeners = {{.delivery_messages = kOneASecond}},
                          .zones = {{.messages = {.rate = {2}}}}};
  Rig rig(settings);
  rig.Join(0, {});
  rig.Subscribe(0, "t", {});
  for (int i = 0; i < 4; ++i) rig.Publish(0, "a", kQos0);
  rig.Update(settings);
  EXPECT_THAT(rig.Heard(0), SizeIs(1));
  rig.Update({});
  EXPECT_THAT(rig.Heard(0), SizeIs(3));
}

TEST(Limits, AZoneAddedLaterHoldsExistingClients) {
  Rig rig;
  rig.Join(0, {});
  rig.Update(
      {.listeners = {{.zone = "late"}}, .zones = {{.name = "late", .messages = kOneASecond}}});
  for (int i = 0; i < 2; ++i) rig.Publish(0, "a", kQos1);
  EXPECT_EQ(rig.machine.stats().messages_refused, 1);
}

TEST(Limits, ARefusedConnectionPausesAcceptingAndWarnsOnce) {
  Rig rig({.zones = {{.max_conn = kOneASecond}}});
  rig.Accept(0);
  rig.Accept(1);
  EXPECT_THAT(rig.Heard(1), ElementsAre("closed"));
  rig.Wait(milliseconds(99));
  EXPECT_FALSE(rig.accepting);
  rig.Wait(milliseconds(1));
  EXPECT_TRUE(rig.accepting);
  rig.Accept(1);
  EXPECT_FALSE(rig.accepting);
  rig.Update({.zones = {{.max_conn = {.rate = {2}}}}});
  EXPECT_TRUE(rig.accepting);
  EXPECT_THAT(rig.log, ElementsAre(HasSubstr("listener_accept_throttled_due_to_quota_exceeded")));
}

}  // namespace
}  // namespace dejanet::mqtt
