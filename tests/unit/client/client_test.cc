#include "dejanet/core/client/client.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/sim/sim.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;

// Accepts everybody, and sends each QoS 1 message back at QoS 0.
struct Mirror final : Handler {
  void OnEvent(Connection& connection, const Event& event) override {
    while (Is<event::Read>(event)) {
      const Decoded in = Decode(connection.received(), Version::k5, Sender::kClient);
      if (!in.complete) return;
      if (TypeOf(in.packet) == PacketType::kConnect) Reply(connection, Connack{});
      if (TypeOf(in.packet) == PacketType::kPingreq) Reply(connection, Pingresp{});
      if (const auto* publish = std::get_if<Publish>(&in.packet)) {
        Reply(connection, Publish{publish->topic, publish->payload});
        Reply(connection, Puback{publish->packet_id});
      }
      connection.Consume(in.size);
    }
  }
  static void Reply(Connection& connection, const Packet& packet) {
    Buffer bytes(Heap());
    EXPECT_TRUE(Encode(packet, Version::k5, bytes) == Error::kNone &&
                connection.Send(bytes.view()));
  }
};

struct ClientTest : testing::Test, ClientListener {
  void OnConnected(const Connack& /*connack*/) override { ++connections; }
  void OnMessage(const Publish& /*message*/) override { ++messages; }
  void OnStopped(const Ending& /*ending*/) override { client->Start(); }
  void OnConnectionEvent(Connection& connection, const Event& event) override {
    if (Is<event::MqttMessage>(event)) ++message_events;
    most_unsent = std::max(most_unsent, connection.unsent());
  }

  int connections = 0;
  int messages = 0;
  int message_events = 0;
  size_t most_unsent = 0;
  Client* client = nullptr;
  SeededSource source{1};
  Sim sim{source};
  Node& server = sim.AddNode(
      "server", [](Node& node) { (void)node.loop().Listen("", 1883, node.Make<Mirror>()); });
  Node& device = sim.AddNode("device", [this](Node& node) {
    client = &node.Make<Client>(node.loop(), ClientOptions{.host = "server"}, *this);
    client->Start();
  });
};

TEST_F(ClientTest, DeliversABacklogWithoutFloodingTheSendBuffer) {
  for (int i = 0; i < 100; ++i)
    ASSERT_EQ(client->Publish("t", std::string(10'000, 'x'), {Qos::kAtLeastOnce}), Error::kNone);
  sim.RunFor(seconds(50));
  EXPECT_EQ(messages, 100);
  EXPECT_EQ(message_events, 100);
  EXPECT_EQ(client->unfinished(), 0);
  EXPECT_LT(most_unsent, 30'000);
}

TEST_F(ClientTest, IdlesCheaplyOnOneConnection) {
  sim.RunFor(seconds(6000));
  EXPECT_EQ(connections, 1);
  EXPECT_LT(sim.engine().events(), 1000);
  EXPECT_LT(sizeof(Client), 768);
}

TEST_F(ClientTest, ComesBackAfterAStopAndAfterEitherEndCrashes) {
  sim.RunFor(seconds(5));
  client->Stop();
  sim.RunFor(seconds(5));
  EXPECT_EQ(connections, 2);
  for (Node* node : {&server, &device}) {
    node->Crash();
    sim.RunFor(seconds(5));
    node->Boot();
    sim.RunFor(seconds(5));
  }
  EXPECT_EQ(connections, 4);
}

}  // namespace
}  // namespace dejanet::mqtt
