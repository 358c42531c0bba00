// A whole broker that is short of memory or disk: who pays, and who is still served.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "dejanet/sim/disk.h"
#include "tests/unit/broker/simulated_broker.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr int64_t kLimit = 8 << 20;

class Shortage : public SimulatedBroker {
 protected:
  RawClient& Open() {
    RawClient& client = clients_.emplace_back();
    client.connection = *clients_node_.loop().Connect("broker", 1883, client);
    return client;
  }

  // With a lasting session, and subscribed at QoS 1 if there is a filter.
  RawClient& Join(const std::string& id, const std::string& filter = "") {
    RawClient& client = Open();
    const NumberProperties lasting = With(PropertyId::kSessionExpiryInterval, 3600);
    client.Say(Connect{.clean_start = false, .client_id = id, .properties = lasting.properties()});
    if (!filter.empty()) {
      Buffer list(Heap());
      EXPECT_EQ(AppendToList(Subscription{filter, {kQos1}}, list), Error::kNone);
      client.Say(Subscribe{1, ListView<Subscription>(list.view())});
    }
    sim_.RunFor(milliseconds(50));
    return client;
  }

  void Send(const RawClient& client, const std::string& topic, size_t size, int count = 1) {
    for (int i = 0; i < count; ++i) {
      client.Say(Publish{topic, std::string(size, 'x'), kQos1, false, false, 1});
      sim_.RunFor(milliseconds(50));
    }
  }

  static int Received(const RawClient& client) {
    return static_cast<int>(std::ranges::count_if(
        client.heard, [](const std::string& line) { return line.starts_with("PUBLISH"); }));
  }

  void OnLog(LogLevel level, std::string_view line) override {
    if (level == LogLevel::kWarning) warnings_.emplace_back(line);
  }

  Lines warnings_;
};

TEST_F(Shortage, LargeQueuesStopGrowingAndAModestClientIsStillServed) {
  Start({.memory_limit = kLimit});
  const RawClient& publisher = Join("publisher");
  for (const std::string id : {"a", "b", "c"}) {
    Join(id, id).connection->Close();
    Send(publisher, id, 100'000, 40);
  }
  EXPECT_EQ(broker().levels().queued_messages, 64) << "three quarters of the limit, and one each";
  const RawClient& modest = Join("modest", "m");
  Send(publisher, "m", 10'000, 5);
  EXPECT_EQ(Received(modest), 5);
  EXPECT_THAT(warnings_, testing::Each(HasSubstr("share of memory_limit")));
  EXPECT_EQ(broker().stats().sessions, 5);
}

TEST_F(Shortage, AMessageCountsOnceHoweverManyQueuesShareIt) {
  Start({.memory_limit = kLimit});
  for (int i = 0; i < 50; ++i) Join(std::to_string(i), "t").connection->Close();
  Send(Join("publisher"), "t", 100'000, 30);
  EXPECT_EQ(broker().levels().queued_messages, 50 * 30);
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Shortage, WhenManyTogetherPassTheLimitTheLargestSessionEnds) {
  Start({.memory_limit = kLimit});
  const RawClient& publisher = Join("publisher");
  Join("largest", "largest").connection->Close();
  Send(publisher, "largest", 100'000, 50);
  for (int i = 0; i < 40; ++i) {
    Join(std::to_string(i), std::to_string(i)).connection->Close();
    Send(publisher, std::to_string(i), 100'000);
  }
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr(
                             "\"largest\" holds the most: its session ends, with 50 messages")));
  EXPECT_EQ(broker().levels().queued_messages, 40);
}

TEST_F(Shortage, ALowerLimitTakesNothingThatIsHeld) {
  Start({});
  Join("away", "t").connection->Close();
  const RawClient& publisher = Join("publisher");
  Send(publisher, "t", 500'000, 30);
  ASSERT_TRUE(broker().Update({.memory_limit = kLimit}).ok());
  Send(publisher, "t", 1000);
  EXPECT_EQ(broker().levels().queued_messages, 30);
}

TEST_F(Shortage, UnfinishedPacketsCostTheirSendersTheirConnections) {
  Start({.memory_limit = kLimit});
  Join("away", "t").connection->Close();
  const RawClient& publisher = Join("publisher");
  Send(publisher, "t", 100'000, 40);
  const std::string start = BytesOf(Publish{"u", std::string(2'000'000, 'x')}).substr(0, 1'500'000);
  std::vector<RawClient*> uploaders;
  for (int i = 0; i < 10; ++i) {
    uploaders.push_back(&Join(std::to_string(i)));
    ASSERT_TRUE(uploaders.back()->connection->Send(start));
  }
  sim_.RunFor(seconds(1));
  EXPECT_LE(std::ranges::count_if(uploaders, &RawClient::connection), 2);
  EXPECT_THAT(warnings_, Contains(HasSubstr("its buffers are the largest")));
  EXPECT_EQ(broker().levels().queued_messages, 40);
  EXPECT_NE(publisher.connection, nullptr);
}

TEST_F(Shortage, ThoseWhoHaveNotLoggedInShareASixteenth) {
  Start({.memory_limit = kLimit});
  std::vector<RawClient*> strangers;
  for (int i = 0; i < 20; ++i) {
    strangers.push_back(&Open());
    ASSERT_TRUE(strangers.back()->connection->Send("\x10\x80\x80\x10" + std::string(100'000, 'x')));
  }
  sim_.RunFor(seconds(1));
  EXPECT_LE(std::ranges::count_if(strangers, &RawClient::connection), 5);
  EXPECT_EQ(Admitted(1), 1);
}

TEST_F(Shortage, OneLargeMessageReachesManyInTurnThoughSomeNeverRead) {
  Start({.memory_limit = kLimit});
  std::vector<RawClient*> readers;
  for (int i = 0; i < 10; ++i) Join("deaf" + std::to_string(i), "t").connection->SetFull(true);
  for (int i = 0; i < 20; ++i) readers.push_back(&Join(std::to_string(i), "t"));
  Send(Join("publisher"), "t", 1'000'000);
  sim_.RunFor(seconds(30));
  for (const RawClient* reader : readers) EXPECT_EQ(Received(*reader), 1);
  EXPECT_THAT(warnings_, testing::Each(StartsWith("client \"deaf")));
  EXPECT_THAT(warnings_, Contains(HasSubstr("it does not read")));
}

TEST_F(Shortage, AFullDiskRefusesMessagesUntilItsSubscriberHasTakenThem) {
  Start({.persistence = true});
  server_->disk().set_options({.capacity = 1 << 20});
  Join("away", "t").connection->Close();
  const RawClient& publisher = Join("publisher");
  for (int round = 0; round < 3; ++round) {
    Send(publisher, "t", 100'000, 12);
    EXPECT_THAT(publisher.heard.back(), HasSubstr("0x97"));
    const size_t queued = broker().levels().queued_messages;
    EXPECT_EQ(queued, 7);
    Send(publisher, "nobody", 100'000);
    EXPECT_THAT(publisher.heard.back(), HasSubstr("0x10"));

    const RawClient& back = Join("away", "t");
    sim_.RunFor(seconds(1));
    EXPECT_EQ(Received(back), queued);
    for (uint16_t id = 1; id <= 7; ++id) back.Say(Puback{id});
    back.connection->Drain();
    sim_.RunFor(seconds(1));
  }
  EXPECT_THAT(warnings_, Contains(HasSubstr("is full: what would have to be stored is refused")));
  EXPECT_THAT(warnings_, testing::Not(Contains(HasSubstr("cannot write"))));
}

}  // namespace
}  // namespace dejanet::mqtt
