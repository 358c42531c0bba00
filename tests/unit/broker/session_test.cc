#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using enum PropertyId;
using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;

constexpr int kWatcher = 0;

Rig Watched(const BrokerSettings& settings = {}) {
  Rig rig(settings);
  rig.Join(kWatcher, {.client_id = "watcher"});
  rig.Subscribe(kWatcher, "will", {kQos0});
  return rig;
}

void JoinWithWill(Rig& rig, int peer, bool clean, uint32_t delay, uint32_t expiry) {
  const NumberProperties will = With(kWillDelayInterval, delay);
  rig.Join(peer, {.clean_start = clean,
                  .client_id = "a",
                  .will = Will{.topic = "will", .payload = "bye", .properties = will.properties()},
                  .properties = With(kSessionExpiryInterval, expiry).properties()});
}

void Retain(Rig& rig, int peer, std::string_view topic, std::string_view payload) {
  rig.Say(peer, Publish{topic, payload, kQos1, /*retain=*/true, /*dup=*/false, /*packet_id=*/1});
}

TEST(Sessions, LastAsLongAsAsked) {
  Rig rig;
  rig.Resume(0, "a");
  rig.Subscribe(0, "t/u", {kQos1});
  rig.Lose(0);
  rig.Wait(seconds(3599));
  EXPECT_THAT(rig.Resume(0, "a"), HasSubstr("session-present"));
  rig.Say(0, Disconnect{.properties = With(kSessionExpiryInterval, 5).properties()});
  rig.Wait(seconds(5));
  EXPECT_EQ(rig.machine.stats().subscriptions, 0);
  EXPECT_EQ(rig.Encoding(), Rig().Encoding());

  rig.Join(0, {.version = Version::k311, .clean_start = false, .client_id = "b"});
  rig.Lose(0);
  EXPECT_EQ(rig.machine.deadline(), kNever);
  EXPECT_EQ(rig.Join(0, {.version = Version::k311, .clean_start = false, .client_id = "b"}),
            "CONNACK session-present");
  EXPECT_EQ(rig.Join(0, {.version = Version::k311, .client_id = "b"}), "CONNACK");
}

TEST(Sessions, TakeoverTellsTheOldConnectionAndPublishesItsWill) {
  for (const bool clean : {false, true}) {
    Rig rig = Watched();
    JoinWithWill(rig, 1, /*clean=*/true, /*delay=*/clean ? 50 : 0, /*expiry=*/100);
    rig.Join(2, {.clean_start = clean, .client_id = "a"});
    EXPECT_THAT(rig.Heard(1), ElementsAre(HasSubstr("DISCONNECT 0x8e"), "closed"));
    EXPECT_THAT(rig.Heard(kWatcher), ElementsAre(EndsWith("bye")));
  }
}

TEST(Sessions, EmptyIdentifiersGetDistinctOnes) {
  Rig rig;
  rig.Join(0, {});
  rig.Join(1, {.version = Version::k311});
  EXPECT_EQ(rig.machine.stats().connections, 2);
  EXPECT_THAT(rig.Join(2, {.version = Version::k311, .clean_start = false}), HasSubstr("0x85"));
}

TEST(Wills, FollowAnyEndButANormalDisconnect) {
  Rig rig = Watched();
  JoinWithWill(rig, 1, /*clean=*/false, /*delay=*/0, /*expiry=*/100);
  rig.Say(1, Disconnect{});
  JoinWithWill(rig, 1, /*clean=*/false, /*delay=*/0, /*expiry=*/100);
  EXPECT_THAT(rig.Heard(kWatcher), IsEmpty());
  rig.Say(1, Disconnect{Reason::kDisconnectWithWill});
  JoinWithWill(rig, 1, /*clean=*/false, /*delay=*/0, /*expiry=*/100);
  rig.Lose(1);
  rig.Wait(seconds(200));
  EXPECT_THAT(rig.Heard(kWatcher), SizeIs(2));
}

TEST(Wills, WaitForTheDelayOrTheSessionsEndAndYieldToAReturn) {
  for (const auto& [delay, expiry] : {std::pair(10, 100), std::pair(100, 10)}) {
    Rig rig = Watched();
    JoinWithWill(rig, 1, /*clean=*/false, delay, expiry);
    rig.Lose(1);
    rig.Wait(seconds(9));
    JoinWithWill(rig, 1, /*clean=*/false, delay, expiry);
    rig.Wait(seconds(500));
    rig.Lose(1);
    rig.Wait(milliseconds(9999));
    EXPECT_THAT(rig.Heard(kWatcher), IsEmpty());
    rig.Wait(milliseconds(1));
    EXPECT_THAT(rig.Heard(kWatcher), ElementsAre("PUBLISH qos=0 \"will\" bye"));
  }
}

TEST(Keepalive, AllowsOneAndAHalfIntervalsOrForEver) {
  Rig rig;
  rig.Join(0, {.keepalive = 10});
  rig.Join(1, {.keepalive = 0});
  rig.Accept(2);
  rig.Wait(seconds(14));
  rig.Say(0, Pingreq{});
  rig.Wait(milliseconds(14999));
  EXPECT_THAT(rig.Heard(0), ElementsAre("PINGRESP"));
  rig.Wait(milliseconds(1));
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("DISCONNECT 0x8d"), "closed"));
  EXPECT_EQ(rig.machine.deadline(), rig.now + seconds(1));
  rig.Wait(seconds(100'000));
  EXPECT_THAT(rig.Heard(1), IsEmpty());
  EXPECT_THAT(rig.Heard(2), ElementsAre("closed"));
}

TEST(Keepalive, AfterAStallWaitingBytesAreReadFirst) {
  Rig rig;
  rig.Join(0, {.keepalive = 10});
  rig.Join(1, {.keepalive = 10});
  rig.now += seconds(60);
  rig.machine.OnTime(rig.now, rig);
  rig.Say(0, Pingreq{});
  rig.Wait(seconds(1));
  EXPECT_TRUE(rig.clients[0].open);
  EXPECT_FALSE(rig.clients[1].open);
}

TEST(Routing, OverlappingFiltersGiveOneCopyAtTheHighestQos) {
  Rig rig;
  rig.Join(0, {});
  rig.Subscribe(0, "#", {kQos0});
  rig.Subscribe(0, "+", {kQos1});
  rig.Subscribe(0, "t", {.qos = kQos2, .no_local = true});
  rig.Publish(0, "a", kQos2);
  rig.Say(0, Publish{"$SYS", "b", kQos1, false, false, 2});
  EXPECT_THAT(rig.Heard(0), ElementsAre("PUBLISH qos=1 id=1 \"t\" a", "PUBREC id=1",
                                        HasSubstr("PUBACK id=2 0x10")));
}

TEST(Routing, UnsubscribingSaysWhatExisted) {
  Rig rig;
  rig.Join(0, {});
  rig.Subscribe(0, "t", {});
  rig.Say(0, Unsubscribe{3, ListView<Unsubscription>({"\0\1t\0\1t", 6})});
  rig.Publish(0, "a", kQos0);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("UNSUBACK id=3 0x11")));
}

TEST(Routing, PropertiesReachMqtt5Subscribers) {
  Rig rig;
  rig.Join(0, {.client_id = "a"});
  rig.Subscribe(0, "t", {kQos1});
  Buffer bytes(Heap());
  const Properties properties =
      PropertyWriter(bytes).Add(kResponseTopic, "r").AddUser("unit", "K").properties();
  rig.Say(0, Publish{.topic = "t", .qos = kQos1, .packet_id = 1, .properties = properties});
  EXPECT_THAT(rig.last_publish, HasSubstr(std::string(properties.bytes())));
}

TEST(Retained, FollowTheSubscriptionOptions) {
  Rig rig;
  rig.Join(0, {});
  rig.Join(1, {});
  Retain(rig, 0, "t", "old");
  Retain(rig, 0, "t", "new");
  Retain(rig, 0, "gone", "x");
  Retain(rig, 0, "gone", "");
  rig.Say(0, Publish{.topic = "brief",
                     .payload = "x",
                     .retain = true,
                     .properties = With(kMessageExpiryInterval, 1).properties()});
  rig.Wait(seconds(1));
  rig.Subscribe(1, "#", {.retain_handling = RetainHandling::kSendIfNew});
  EXPECT_THAT(rig.Heard(1), ElementsAre("PUBLISH qos=0 retain \"t\" new"));
  rig.Subscribe(1, "#", {.retain_handling = RetainHandling::kSendIfNew});
  Retain(rig, 0, "t", "live");
  EXPECT_THAT(rig.Heard(1), ElementsAre("PUBLISH qos=0 \"t\" live"));
  rig.Subscribe(1, "t",
                {.retain_as_published = true, .retain_handling = RetainHandling::kDoNotSend});
  Retain(rig, 0, "t", "kept");
  EXPECT_THAT(rig.Heard(1), ElementsAre("PUBLISH qos=0 retain \"t\" kept"));
  EXPECT_EQ(rig.machine.stats().retained, 1);
}

TEST(Retained, AllArriveThoughTheyOutnumberTheQueue) {
  Rig rig({.max_inflight_messages = 1, .max_queued_messages = 2, .max_queued_bytes = 100});
  rig.Join(0, {});
  rig.Join(1, {});
  for (int i = 0; i < 50; ++i) Retain(rig, 0, "r/" + std::to_string(i), "retained");
  rig.Subscribe(1, "#", {kQos1});
  for (const char* payload : {"a", "b", "c"}) rig.Publish(0, payload, kQos1);
  for (int i = 0; i < 60; ++i) rig.Say(1, Puback{1});
  const Lines heard = rig.Heard(1);
  ASSERT_THAT(heard, SizeIs(52));
  EXPECT_THAT(heard[50], EndsWith(" a"));
  EXPECT_THAT(rig.dropped, ElementsAre(Pair("c", DropCause::kQueueFull)));

  for (int i = 0; i < 100; ++i) rig.Subscribe(1, "#", {kQos1});
  EXPECT_LT(rig.machine.FindSession("auto0000000000000001")->outbox.window().queued(), 410);
}

TEST(BadPeers, AreToldWhyAndClosed) {
  const std::string deep(300, '/');
  const std::pair<std::string, const char*> cases[] = {
      {BytesOf(Connect{}), "0x82"},
      {BytesOf(Auth{}), "0x82"},
      {std::string("\x30\xFF\xFF\xFF\x7F"), "0x95"},
      {std::string("\x36\x00", 2), "0x81"},
      {BytesOf(Publish{.topic = deep}), "0x90"},
      {BytesOf(Publish{.topic = "t", .retain = true}), "0x9a"},
      {BytesOf(Publish{.topic = "t", .properties = With(kTopicAlias, 11).properties()}), "0x94"},
      {BytesOf(Disconnect{.properties = With(kSessionExpiryInterval, 1).properties()}), "0x82"},
  };
  for (const auto& [bytes, reason] : cases) {
    Rig rig({.retain_available = false});
    rig.Join(0, {.client_id = "a\nforged"});
    rig.Write(0, bytes);
    EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr(reason), "closed"));
    EXPECT_THAT(rig.log, ElementsAre(Not(HasSubstr("\n"))));
  }
}

TEST(BadPeers, GetNoConnackForAnotherProtocolsName) {
  Rig rig;
  for (const Version version : {Version::k311, Version::k5}) {
    std::string foreign = BytesOf(Connect{.version = version});
    foreign[4] = 'X';
    rig.Accept(0);
    rig.Write(0, foreign);
    EXPECT_THAT(rig.Heard(0), ElementsAre("closed"));
  }
  constexpr char kMqtt31[] = "\x10\x0f\0\6MQIsdp\3\2\0\0\0\1x";
  rig.Accept(0);
  rig.Write(0, {kMqtt31, sizeof(kMqtt31) - 1});
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("CONNACK 0x84"), "closed"));
}

TEST(BadPeers, MustBeginWithAConnectThatTheBrokerSpeaks) {
  Rig rig;
  rig.Accept(0);
  rig.Say(0, Pingreq{});
  EXPECT_THAT(rig.Heard(0), ElementsAre("closed"));
  std::string future = BytesOf(Connect{});
  future[8] = 6;
  rig.Accept(0);
  rig.Write(0, future);
  EXPECT_THAT(rig.Heard(0), ElementsAre(HasSubstr("CONNACK 0x84"), "closed"));
  rig.Join(0, {.version = Version::k311});
  EXPECT_THAT(rig.Subscribe(0, "$share/g", {}), HasSubstr("0x80"));
}

}  // namespace
}  // namespace dejanet::mqtt
