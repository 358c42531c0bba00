// A client with no tap is judged inside TLS and WebSocket, from the broker's keys.

#include <string>
#include <vector>

#include "dejanet/core/client/client.h"
#include "dejanet/core/layers/tls.h"
#include "dejanet/core/layers/websocket.h"
#include "dejanet/harness/report/timeline.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/console/reports.h"
#include "dejanet/sim/drivers/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

class Untapped final : public mqtt::ClientListener {
 public:
  Untapped(Node& node, MqttTransport transport, bool loses)
      : node_(&node),
        transport_(transport),
        loses_(loses),
        client_(node.loop(), {.host = "broker", .client_id = "c"}, *this) {
    EXPECT_EQ(client_.Start(), Error::kNone);
  }

  void OnConnected(const mqtt::Connack& /*connack*/) override {
    for (const size_t size : {1, 40'000}) {  // The second takes several records.
      const std::string payload(size, 'x');
      Report(*node_, Line("accepted").Add("topic", "t").Add("qos", 2).Add("payload", payload));
      if (loses_ && size > 1) return;
      EXPECT_EQ(client_.Publish("t", payload, {.qos = Qos::kExactlyOnce}), Error::kNone);
    }
  }

  void StackLayers(Connection& connection) override {
    static const auto& context =
        *new TlsContext(TlsContext::ForClient({.authorities = TestAuthority()}).value());
    if (UsesTls(transport_)) StackTlsClient(connection, context, "broker");
    if (UsesWebSocket(transport_)) StackWebSocketClient(connection, "broker", "/mqtt");
  }

 private:
  Node* node_;
  MqttTransport transport_;
  bool loses_;
  mqtt::Client client_;
};

RunResult RunUntapped(MqttTransport transport, bool loses, Timeline& timeline) {
  const auto scenario = [=](Sim& sim) {
    Fleet fleet(sim);
    fleet.AddBroker("broker", {.listeners = {Over(transport)}});
    fleet.AddClient("c", {},
                    TaskClient([=](Node& node) { node.Make<Untapped>(node, transport, loses); }));
    sim.faults().Enable({.splits = true});
    sim.RunFor(1min);
    sim.HealAndSettle();
    EXPECT_EQ(sim.trace().not_judged(), 0);
  };
  SeededSource source(1);
  return RunOnce(scenario, source, &timeline);
}

TEST(UntappedClient, IsJudgedAndShownInsideAnyWrapping) {
  for (const auto transport : {MqttTransport::kTls, MqttTransport::kWs, MqttTransport::kWss}) {
    SCOPED_TRACE(kTransportNames[static_cast<size_t>(transport)]);
    Timeline timeline;
    EXPECT_EQ(
        RunUntapped(transport, /*loses=*/false, timeline).violation.value_or(Violation()).detail,
        "");
    std::vector<std::string> lines;
    for (const TimelineEntry& entry : timeline.entries()) lines.push_back(entry.text);
    EXPECT_THAT(lines, testing::Contains(testing::HasSubstr("PUBREL id=2")));
    Timeline other;
    EXPECT_EQ(RunUntapped(transport, /*loses=*/true, other).violation.value_or(Violation()).rule,
              "message-lost");
  }
}

}  // namespace
}  // namespace dejanet
