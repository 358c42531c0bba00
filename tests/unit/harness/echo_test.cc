// The least that a user can write. footprint_test.sh checks how much of dejanet it builds.

#include <chrono>
#include <string>

#include "dejanet/sim/task.h"
#include "dejanet/testing/dejanet_test.h"

namespace dejanet {
namespace {

class Echo final : public Handler {
 public:
  void OnEvent(Connection& connection, const Event& event) override {
    if (!Is<event::Read>(event)) return;
    if (!connection.Send(connection.received())) connection.Close();
    connection.Consume(connection.received().size());
  }
};

DEJANET_TEST(Echo, GivesBackWhatItGets) {
  sim.AddNode("server",
              [](Node& node) { ASSERT_TRUE(node.loop().Listen("", 7, node.Make<Echo>()).ok()); });
  auto& echoed = sim.Make<std::string>();
  sim.AddNode("client", [&](Node& node) {
    Spawn(node, [&](Task& task) {
      const ConnectionId server = *task.Connect("server", 7);
      ASSERT_EQ(task.Send(server, "hello"), Error::kNone);
      for (char byte = 0; task.Receive(server, {&byte, 1}).ok();) echoed += byte;
    });
  });
  sim.faults().Enable({.delays = true, .splits = true});
  sim.RunFor(std::chrono::minutes(1));
  EXPECT_EQ(echoed, "hello");
}

}  // namespace
}  // namespace dejanet
