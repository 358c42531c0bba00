// What one client can cost the broker's machine, and the limits on what it may send.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "dejanet/core/base/check.h"
#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::SizeIs;
using ::testing::StartsWith;

std::string SubscribeToAll(const std::vector<std::string>& filters) {
  Buffer list(Heap());
  for (const std::string& filter : filters) {
    DEJANET_CHECK(AppendToList(Subscription{filter}, list) == Error::kNone);
  }
  return BytesOf(Subscribe{.packet_id = 1, .subscriptions = ListView<Subscription>(list.view())});
}

// The filter for a/a/a... with + at each level whose bit is set.
std::string Wildcards(int bits, int levels) {
  std::string filter;
  for (int level = 0; level < levels; ++level) {
    filter += level < 16 && (bits >> level & 1) != 0 ? "/+" : "/a";
  }
  return filter.substr(1);
}

TEST(ClientMemory, BoundsAQueueAtEveryQosAndSparesOthers) {
  for (const Qos qos : {kQos0, kQos1, kQos2}) {
    Rig rig({.max_client_bytes = 10'000});
    for (const int peer : {0, 1, 2}) rig.Join(peer, {.client_id = std::to_string(peer)});
    rig.Subscribe(1, "t", {qos});
    rig.Subscribe(2, "t", {kQos0});
    rig.clients[1].congested = true;
    for (uint16_t id = 1; id <= 15; ++id) rig.Publish(0, std::string(1000, 'x'), qos, id);
    EXPECT_THAT(rig.Heard(2), SizeIs(15));
    EXPECT_THAT(rig.dropped, SizeIs(qos == kQos0 ? 4 : 5)) << "one at QoS 0 has left";
    EXPECT_THAT(rig.dropped, Each(Pair(testing::_, DropCause::kOutOfMemory)));
    EXPECT_THAT(rig.log, ElementsAre(StartsWith("client \"1\" has reached max_client_bytes")));
  }
}

TEST(ClientMemory, IsAllReturnedWhenSessionsEnd) {
  Rig rig;
  rig.Join(0, {.will = Will{.topic = "gone", .payload = "x"}});
  rig.Resume(1, "away");
  rig.Subscribe(1, "+/t", {kQos1});
  rig.Subscribe(1, "$share/g/t", {kQos2});
  for (uint16_t id = 1; id <= 30; ++id) rig.Publish(0, "payload", kQos1, id);
  const OutboundWindow& window = rig.machine.FindSession("away")->outbox.window();
  EXPECT_EQ(window.held_bytes(), 30 * 8);
  rig.Say(1, Puback{1});
  EXPECT_EQ(window.held_bytes(), 29 * 8);
  EXPECT_GT(rig.machine.bytes(), 0);
  rig.Lose(0);
  rig.Lose(1);
  rig.Wait(seconds(3601));
  EXPECT_EQ(rig.machine.bytes(), 0);
}

TEST(ClientMemory, BoundsNewSubscriptions) {
  Rig rig({.max_client_bytes = 5000});
  rig.Join(0, {.client_id = "wide"});
  const std::string wide(1500, 'x');
  EXPECT_THAT(rig.Subscribe(0, wide + "1", {}), HasSubstr("qos=0"));
  EXPECT_THAT(rig.Subscribe(0, wide + "2", {}), HasSubstr("qos=0"));
  EXPECT_THAT(rig.Subscribe(0, "t", {}), HasSubstr("0x97"));
  EXPECT_THAT(rig.Subscribe(0, wide + "1", {kQos1}), HasSubstr("qos=1"));
  EXPECT_THAT(rig.log, ElementsAre(HasSubstr("\"wide\" has reached a limit on subscriptions")));
}

TEST(ClientMemory, ReplacedRetainedMessagesCountAgainstWhoeverStillHoldsThem) {
  Rig rig({.max_client_bytes = 10'000});
  rig.Join(0, {});
  rig.Join(1, {.client_id = "deaf"});
  rig.clients[1].congested = true;
  for (int i = 0; i < 50; ++i) {
    rig.Say(0, Publish{.topic = std::to_string(i), .payload = "x", .retain = true});
  }
  for (int i = 0; i < 100; ++i) {
    rig.Say(0, Publish{.topic = "t", .payload = std::string(4000, 'x'), .retain = true});
    rig.Subscribe(1, "t", {});
  }
  EXPECT_LT(rig.machine.FindSession("deaf")->outbox.bytes(), 40'000);
}

TEST(MemoryLimit, RefusesNewSessionsAndLetsOldOnesBack) {
  Rig rig({.memory_limit = 10'000});
  int admitted = 0;
  while (rig.Resume(0, std::to_string(admitted)).find("0x97") == std::string::npos) ++admitted;
  EXPECT_EQ(admitted, 12);
  EXPECT_THAT(rig.log, Contains(HasSubstr("memory_limit has been reached")));
  EXPECT_THAT(rig.Resume(0, "3"), StartsWith("CONNACK session-present"));
}

TEST(BeforeLogin, AnOversizeConnectIsRefusedByItsHeader) {
  Rig rig;
  rig.Accept(0);
  rig.Write(0, "\x10\x80\x80\x20");  // 512 KiB.
  EXPECT_THAT(rig.Heard(0), ElementsAre("closed"));
  const std::string longest(65535, 'x');
  EXPECT_THAT(rig.Join(1, {.client_id = longest,
                           .will = Will{.topic = longest, .payload = longest},
                           .username = longest,
                           .password = longest}),
              testing::Not(HasSubstr("0x")));
  EXPECT_EQ(rig.machine.stats().sessions, 1);
}

TEST(Filters, OfTooManyShapesAreRefusedButNotManyOfOneShape) {
  Rig rig;
  rig.Join(0, {});
  for (int bits = 1; bits <= 256; ++bits) {
    ASSERT_THAT(rig.Subscribe(0, Wildcards(bits, 10), {}), HasSubstr("qos=0"));
  }
  EXPECT_THAT(rig.Subscribe(0, Wildcards(257, 10), {}), HasSubstr("0x97"));
  EXPECT_THAT(rig.Subscribe(0, "+/another/one", {}), HasSubstr("qos=0"));
  EXPECT_THAT(rig.Subscribe(0, "no/plus/#", {}), HasSubstr("qos=0"));
}

TEST(Filters, ThatAreSlowToMatchGiveOthersATurn) {
  Rig rig;
  rig.Join(0, {});
  for (int bits = 0; bits < 256; ++bits) rig.Subscribe(0, Wildcards(bits, 200), {});
  std::string burst;
  for (int i = 0; i < 20; ++i) burst += BytesOf(Publish{.topic = Wildcards(0, 200)});
  rig.Write(0, burst);
  EXPECT_THAT(rig.Heard(0), SizeIs(3));
  EXPECT_TRUE(rig.clients[0].paused);
  rig.Wait({});
  EXPECT_THAT(rig.Heard(0), SizeIs(17));
}

TEST(Filters, InOneHugePacketAreAddedInTurnsAndAnsweredOnce) {
  Rig rig({.listeners = {{.subscribes = {.rate = {1, seconds(60)}}}}});
  rig.Join(0, {});
  std::vector<std::string> filters(1000, Wildcards(0, 199));
  for (size_t i = 0; i < filters.size(); ++i) filters[i] += "/" + std::to_string(i);
  rig.Write(0, SubscribeToAll(filters) + BytesOf(Pingreq{}));
  EXPECT_EQ(rig.machine.stats().subscriptions, 656);
  EXPECT_THAT(rig.Heard(0), IsEmpty());
  rig.Wait({});
  EXPECT_EQ(rig.machine.stats().subscriptions, 1000);
  EXPECT_THAT(rig.Heard(0), ElementsAre(StartsWith("SUBACK"), "PINGRESP"));
}

TEST(Keepalive, RunsFromTheLatestByteButConnectGetsNoMoreTime) {
  Rig rig;
  rig.Join(0, {.keepalive = 10});
  rig.Accept(1);
  const std::string publish = BytesOf(Publish{.topic = "t", .payload = "0123456789"});
  const std::string connect = BytesOf(Connect{});
  for (size_t i = 0; i < 5; ++i) {
    rig.Wait(seconds(14));
    rig.Write(0, publish.substr(i, 1));
    if (rig.clients[1].open) rig.Write(1, connect.substr(i, 1));
  }
  EXPECT_TRUE(rig.clients[0].open);
  EXPECT_FALSE(rig.clients[1].open);
  rig.Wait(seconds(15));
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("0x8d"), "closed"));
}

TEST(MaxQos, IsGrantedAndEnforced) {
  Rig rig({.listeners = {{.max_qos = 1}}});
  rig.Join(0, {});
  EXPECT_THAT(rig.Subscribe(0, "t", {kQos2}), HasSubstr("qos=1"));
  rig.Publish(0, "x", kQos2);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("0x9b"), "closed"));
  EXPECT_THAT(rig.Join(1, {.will = Will{.topic = "t", .qos = kQos2}}), HasSubstr("0x9b"));
  rig.Join(2, {.version = Version::k311});
  rig.Publish(2, "x", kQos2);
  EXPECT_THAT(rig.Heard(2), ElementsAre("closed"));
}

TEST(MessageSizeLimit, RefusesALargerPayloadAndNeverAcknowledgesIt) {
  Rig rig({.message_size_limit = 3});
  rig.Join(0, {});
  rig.Subscribe(0, "t", {});
  rig.Join(1, {});
  for (const Qos qos : {kQos0, kQos1, kQos2}) rig.Publish(1, "four", qos);
  EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("0x83"), HasSubstr("0x83")));
  rig.Join(2, {.version = Version::k311});
  rig.Publish(2, "two", kQos0);
  rig.Publish(2, "four", kQos1);
  EXPECT_THAT(rig.Heard(2), ElementsAre("closed"));
  EXPECT_THAT(rig.Join(3, {.will = Will{.topic = "t", .payload = "four"}}), HasSubstr("0x95"));
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("two")));
  EXPECT_THAT(rig.log, Contains(HasSubstr("larger than message_size_limit")));
}

TEST(Acknowledgement, OfTheWrongKindIsAProtocolErrorAndLosesNothing) {
  const std::pair<Qos, Packet> wrong[] = {
      {kQos2, Puback{1}}, {kQos1, Pubrec{1}}, {kQos1, Pubcomp{1}}};
  for (const auto& [qos, answer] : wrong) {
    Rig rig;
    rig.Join(0, {});
    rig.Resume(1, "receiver");
    rig.Subscribe(1, "t", {qos});
    rig.Publish(0, "x", qos);
    rig.Heard(1);
    rig.Say(1, answer);
    EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("0x82"), "closed"));
    rig.Resume(1, "receiver");
    EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("id=1 dup")));
  }
}

}  // namespace
}  // namespace dejanet::mqtt
