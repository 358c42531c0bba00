// Our client on real sockets: against Debian's Mosquitto, from many threads, and across kills of
// our broker.

#include "tests/interop/our_client.h"

#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using mqtt::Qos;
using Payloads = std::vector<std::string>;

const std::string kUnlimitedQueues = std::string(kAnonymous) + "max_queued_messages 0\n";

class AgainstMosquitto : public testing::TestWithParam<Carrier> {};
INSTANTIATE_TEST_SUITE_P(Over, AgainstMosquitto, EveryCarrier(), testing::PrintToStringParamName());

TEST(CleanStop, DeliversAllThatWasFlushedWhileMessagesKeepComing) {
  const Server server(Server::kOurs, kUnlimitedQueues + "bytes_rate 2mb/s\n");
  OurClient album({.port = server.port(), .client_id = "album"});
  album.Subscribe("images", Qos::kAtMostOnce);
  OurClient ticker({.port = server.port(), .client_id = "ticker"});
  const std::jthread ticks([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      (void)ticker->Publish("ticks", "");
    }
  });
  OurClient camera({.port = server.port(),
                    .client_id = "camera",
                    .will = mqtt::Will{.topic = "images", .payload = "gone"}});
  camera.Subscribe("ticks", Qos::kAtMostOnce);
  Payloads images(30, std::string(100'000, 'x'));
  images.emplace_back("last");
  for (const std::string& image : images) ASSERT_EQ(camera->Publish("images", image), Error::kNone);
  ASSERT_TRUE(camera->Flush(kPatience));
  camera->Stop();
  EXPECT_EQ(album.ReceivedUpTo("last").size(), images.size());
}

TEST_P(AgainstMosquitto, ExchangesMessagesAtEachVersionAndQos) {
  // Mosquitto does not start with WebSocket listeners alone.
  const ReservedPort plain;
  const std::string family = "socket_domain ipv4\n";
  const Server server(Server::kMosquitto,
                      family + GetParam().Options() + plain.ListenerLine() + kAnonymous);
  // Over WebSocket, Mosquitto pauses for 100 ms after every 4 KiB.
  const Payloads payloads = {"", std::string(GetParam().websocket ? 5000 : 100'000, 'x'), "last"};
  for (const mqtt::Version version : {mqtt::Version::k311, mqtt::Version::k5}) {
    for (const Qos qos : {Qos::kAtMostOnce, Qos::kAtLeastOnce, Qos::kExactlyOnce}) {
      OurClient client({.port = server.port(), .client_id = "ours", .version = version},
                       GetParam());
      client.on_message = [qos](const mqtt::Publish& message) { EXPECT_EQ(message.qos, qos); };
      client.Subscribe("echo/#", qos);
      for (const std::string& payload : payloads) {
        ASSERT_EQ(client->Publish("echo/1", payload, {.qos = qos}), Error::kNone);
      }
      EXPECT_TRUE(client.ReceivedUpTo("last") == payloads);
      EXPECT_TRUE(client->Flush(kPatience));
    }
  }
}

// Payloads are "SENDER NUMBER". Gives how many each sender got through, none skipped. Only senders
// in `may_repeat` may have a number come again.
std::map<char, int> CountInOrder(const Payloads& payloads, std::string_view may_repeat = "") {
  std::map<char, int> counts;
  for (const std::string& payload : payloads) {
    if (payload == "last") continue;
    const int number = std::stoi(payload.substr(2));
    int& expected = counts[payload[0]];
    if (number < expected && may_repeat.find(payload[0]) != std::string_view::npos) continue;
    if (number != expected++) {
      ADD_FAILURE() << payload << " came in place of number " << expected - 1;
      break;
    }
  }
  return counts;
}

// Senders '1', '3' and so on use QoS 1, and the others QoS 2.
Error PublishNumber(OurClient& client, char sender, int number) {
  return client->Publish("load", sender + (" " + std::to_string(number)),
                         {.qos = sender % 2 == 1 ? Qos::kAtLeastOnce : Qos::kExactlyOnce},
                         kPatience);
}

Payloads Finish(OurClient& publisher, OurClient& subscriber) {
  EXPECT_TRUE(publisher->Flush(kPatience));
  EXPECT_EQ(publisher->Publish("load", "last", {.qos = Qos::kExactlyOnce}), Error::kNone);
  return subscriber.ReceivedUpTo("last");
}

TEST(ThreadedClient, TakesMessagesFromManyThreadsAndFromItsOwnCallbacks) {
  constexpr int kEach = 5000;
  const Server server(Server::kOurs, kUnlimitedQueues);
  OurClient publisher({.port = server.port(), .window = {.max_queued_messages = 50}});
  OurClient subscriber({.port = server.port(), .window = {.max_queued_messages = 0}});
  subscriber.on_message = [&](const mqtt::Publish&) {
    EXPECT_EQ(subscriber->Publish("reply", "", {.qos = Qos::kAtLeastOnce}, kForever), Error::kNone);
    EXPECT_FALSE(subscriber->Flush(kForever));
  };
  subscriber.Subscribe("load", Qos::kExactlyOnce);
  {
    std::vector<std::jthread> threads;
    for (const char sender : {'1', '2', '3', '4'}) {
      threads.emplace_back([&, sender] {
        for (int i = 0; i < kEach; ++i)
          ASSERT_EQ(PublishNumber(publisher, sender, i), Error::kNone);
      });
    }
  }
  EXPECT_EQ(CountInOrder(Finish(publisher, subscriber)),
            (std::map<char, int>{{'1', kEach}, {'2', kEach}, {'3', kEach}, {'4', kEach}}));
  subscriber->Stop();
}

// A publisher and a subscriber with lasting sessions, and a thread each for QoS 1 and QoS 2.
class Load {
 public:
  explicit Load(uint16_t port)
      : publisher_({.port = port, .client_id = "publisher", .clean_start = false}),
        subscriber_({.port = port, .client_id = "subscriber", .clean_start = false}) {
    subscriber_.Subscribe("load", Qos::kExactlyOnce);
    for (const char sender : {'1', '2'}) {
      threads_.emplace_back([this, sender, &count = sent_[sender]](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          ASSERT_EQ(PublishNumber(publisher_, sender, count++), Error::kNone);
        }
      });
    }
  }

  void AwaitMore(size_t messages) {
    const size_t goal = subscriber_.received() + messages;
    ASSERT_TRUE(
        subscriber_->WaitUntil(kPatience, [&](auto&) { return subscriber_.received() >= goal; }));
  }

  // Stopping and starting also spares the clients their backoff.
  void Reconnect() {
    for (OurClient* client : {&subscriber_, &publisher_}) {
      (*client)->Stop();
      client->Connect();
    }
    ++reconnects_;
  }

  void ExpectNothingLostNorDoubledAtQos2() {
    threads_.clear();
    EXPECT_EQ(CountInOrder(Finish(publisher_, subscriber_), /*may_repeat=*/"1"), sent_);
    EXPECT_GE(publisher_.sessions_resumed(), reconnects_);
    EXPECT_GE(subscriber_.sessions_resumed(), reconnects_);
  }

 private:
  OurClient publisher_;
  OurClient subscriber_;
  std::map<char, int> sent_;
  size_t reconnects_ = 0;
  std::vector<std::jthread> threads_;
};

TEST(ThreadedClient, StopsAndStartsWhileOtherThreadsPublish) {
  const Server server(Server::kOurs, kUnlimitedQueues);
  Load load(server.port());
  for (int round = 0; round < 20; ++round) {
    load.AwaitMore(100);
    load.Reconnect();
  }
  load.ExpectNothingLostNorDoubledAtQos2();
}

TEST(PersistentBroker, SurvivesKillsUnderLoad) {
  const char* kills = std::getenv("DEJANET_KILLS");
  const Folder data;
  Server server(Server::kOurs, kUnlimitedQueues + "persistence true\npersistence_location " +
                                   data.Path("") + "\n");
  Load load(server.port());
  for (int kill = 0; kill < (kills != nullptr ? std::stoi(kills) : 5); ++kill) {
    load.AwaitMore(1 + kill * 137 % 500);
    server.Restart();
    load.Reconnect();
  }
  server.process().Signal(SIGTERM);
  EXPECT_EQ(server.process().Wait(), 0);
  server.Restart();
  load.Reconnect();
  load.ExpectNothingLostNorDoubledAtQos2();
}

}  // namespace
}  // namespace dejanet::interop
