// A Broker on a simulated node, with scripted clients.

#ifndef DEJANET_TESTS_UNIT_BROKER_SIMULATED_BROKER_H_
#define DEJANET_TESTS_UNIT_BROKER_SIMULATED_BROKER_H_

#include <gtest/gtest.h>
#include <list>
#include <optional>
#include <string>
#include "dejanet/core/broker/broker.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/sim/sim.h"
#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {

struct RawClient final : Handler {
  void OnEvent(Connection& from, const Event& event) override {
    for (Decoded next; (next = Decode(from.received(), Version::k5, Sender::kServer)).complete;) {
      heard.push_back(Describe(next.packet));
      from.Consume(next.size);
    }
    if (Is<event::Close>(event)) connection = nullptr;
  }
  void Say(const Packet& packet) const { EXPECT_TRUE(connection->Send(BytesOf(packet))); }
  bool answered() const { return !heard.empty() && heard.back() == "PINGRESP"; }

  Connection* connection = nullptr;
  Lines heard;
};

class SimulatedBroker : public ::testing::Test, protected BrokerListener {
 protected:
  void Start(const BrokerSettings& settings) {
    server_ = &sim_.AddNode("broker", [this, settings](Node& node) {
      broker_ = &node.Make<std::optional<Broker>>();
      broker_->emplace(node.loop(), settings, static_cast<BrokerListener*>(this));
      EXPECT_TRUE(broker().Start().ok());
    });
  }
  Broker& broker() { return **broker_; }

  RawClient& Dial(uint16_t port = 1883, uint16_t keepalive = 0) {
    RawClient& client = clients_.emplace_back();
    client.connection = *clients_node_.loop().Connect("broker", port, client);
    client.Say(Connect{.keepalive = keepalive});
    client.Say(Pingreq{});
    return client;
  }

  // How many of `count` simultaneous connections are accepted and answer a ping.
  int Admitted(int count, uint16_t port = 1883) {
    std::vector<RawClient*> batch;
    for (int i = 0; i < count; ++i) batch.push_back(&Dial(port));
    sim_.RunFor(std::chrono::milliseconds(20));
    return static_cast<int>(std::ranges::count_if(batch, &RawClient::answered));
  }

  void OnEvent(const Connection& /*connection*/, const Event& event) override {
    events_.emplace_back(dejanet::NameOf(event));
  }

  Lines events_;
  std::list<RawClient> clients_;
  SeededSource source_{1};
  Sim sim_{source_};
  Node& clients_node_ = sim_.AddNode("clients", [](Node& /*node*/) {});
  Node* server_ = nullptr;
  std::optional<Broker>* broker_ = nullptr;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_TESTS_UNIT_BROKER_SIMULATED_BROKER_H_
