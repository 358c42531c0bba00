#include "dejanet/core/broker/broker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/unit/broker/simulated_broker.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

using BrokerTest = SimulatedBroker;

TEST_F(BrokerTest, ARaisedBurstAdmitsConnectionsAtOnce) {
  BrokerSettings settings{.listeners = {{.max_conn = {{1, seconds(1)}, {1, minutes(1)}}}}};
  Start(settings);
  EXPECT_EQ(Admitted(3), 2);
  EXPECT_EQ(clients_.back().connection, nullptr);
  sim_.RunFor(seconds(1));
  EXPECT_EQ(Admitted(2), 1);
  ASSERT_TRUE(ApplyOption(settings, "max_conn_burst", "20/1m").ok());
  ASSERT_TRUE(broker().Update(settings).ok());
  EXPECT_EQ(Admitted(10), 10);
}

TEST_F(BrokerTest, ArrivalsDuringAnAcceptPauseWaitInTheBacklog) {
  Start({.listeners = {{.max_conn = {.rate = {1, milliseconds(100)}}}}});
  EXPECT_EQ(Admitted(3), 1);
  sim_.RunFor(milliseconds(100));
  EXPECT_TRUE(clients_.back().answered());
  EXPECT_EQ(broker().stats().connections_refused, 1);
}

TEST_F(BrokerTest, AnUpdateStartsAndStopsListenersOrChangesNothing) {
  const BrokerSettings first{.listeners = {{.max_conn = {.rate = {1, minutes(1)}}}}};
  Start(first);
  EXPECT_EQ(Admitted(1), 1);
  RawClient squatter;
  Connection* taken = *server_->loop().Listen("", 9000, squatter);
  EXPECT_FALSE(broker().Update({.max_inflight_messages = 65536}).ok());
  EXPECT_FALSE(broker().Update({.listeners = {{.port = 8883}, {.port = 9000}}}).ok());
  taken->Abandon();
  EXPECT_EQ(broker().settings(), first);
  EXPECT_EQ(Admitted(1, 8883) + Admitted(1), 0);

  ASSERT_TRUE(broker().Update({.listeners = {{.port = 8883}}}).ok());
  EXPECT_EQ(broker().port(), 8883);
  EXPECT_EQ(Admitted(2, 8883) + Admitted(1), 2);
  EXPECT_NE(clients_.front().connection, nullptr);
  ASSERT_TRUE(broker().Update(first).ok());
  EXPECT_EQ(Admitted(1), 1);
}

TEST_F(BrokerTest, PausedBytesAreReadWhenTokensReturn) {
  Start({.listeners = {{.messages = {.rate = {1}}}}});
  const RawClient& client = Dial();
  for (int i = 0; i < 9; ++i) client.Say(Publish{.topic = "t"});
  sim_.RunFor(milliseconds(2500));
  EXPECT_EQ(broker().stats().messages_received, 3);
  ASSERT_TRUE(broker().Update({}).ok());
  sim_.RunFor(milliseconds(1));
  EXPECT_EQ(broker().stats().messages_received, 9);
  EXPECT_EQ(std::ranges::count(events_, "MQTT_MSG"), 9);
  EXPECT_THAT(events_, IsSupersetOf({"OPEN", "ACCEPT", "MQTT_CMD", "READ"}));
}

TEST_F(BrokerTest, ASlowReaderGetsEverythingLater) {
  Start({});
  RawClient& reader = Dial();
  reader.Say(Subscribe{1, ListView<Subscription>({"\0\1t\0", 4})});
  sim_.RunFor(seconds(1));
  reader.connection->SetFull(true);
  const RawClient& sender = Dial();
  const std::string payload(20'000, 'x');
  for (int i = 0; i < 100; ++i) sender.Say(Publish{.topic = "t", .payload = payload});
  sim_.RunFor(seconds(1));
  EXPECT_EQ(broker().stats().messages_received, 100);
  EXPECT_LT(broker().stats().messages_sent, 40);
  reader.connection->SetFull(false);
  sim_.RunFor(seconds(1));
  EXPECT_EQ(reader.heard.size(), 103);
}

TEST_F(BrokerTest, AStallDropsOnlyTheSilent) {
  Start({});
  const RawClient& talker = Dial(1883, /*keepalive=*/2);
  const RawClient& silent = Dial(1883, /*keepalive=*/2);
  sim_.RunFor(seconds(1));
  server_->Stall(seconds(10));
  talker.Say(Pingreq{});
  sim_.RunFor(seconds(11));
  EXPECT_NE(talker.connection, nullptr);
  EXPECT_THAT(silent.heard, Contains(HasSubstr("0x8d")));
}

TEST_F(BrokerTest, StopSaysWhyAndLeavesNothingBehind) {
  Start({});
  EXPECT_EQ(Admitted(1), 1);
  broker().Stop();
  sim_.RunFor(milliseconds(20));
  EXPECT_THAT(clients_.front().heard.back(), HasSubstr("DISCONNECT 0x8b"));
  EXPECT_TRUE(broker().stopped());
  EXPECT_EQ(server_->loop().connection_count(), 0);
  ASSERT_TRUE(broker().Start().ok());
  EXPECT_EQ(Admitted(1), 1);
}

TEST_F(BrokerTest, DestructionIsSilentWhetherOrNotTheLoopGoesOn) {
  Start({});
  for (const bool crash : {true, false}) {
    const RawClient& client = Dial(1883, /*keepalive=*/2);
    sim_.RunFor(seconds(1));
    events_.clear();
    if (crash) {
      server_->Crash();
    } else {
      broker_->reset();
    }
    sim_.RunFor(seconds(10));
    EXPECT_THAT(events_, ElementsAre());
    EXPECT_EQ(client.connection, nullptr);
    EXPECT_TRUE(client.answered());
    server_->Boot();
  }
}

}  // namespace
}  // namespace dejanet::mqtt
