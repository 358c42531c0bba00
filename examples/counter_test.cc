// A protocol that is not MQTT, on the simulator alone. A client adds to a counter on a server, and
// tries again when a reply does not come. The server runs on the event loop, and the client is
// blocking code in a task.

#include <algorithm>
#include <chrono>

#include "dejanet/sim/task.h"
#include "dejanet/testing/dejanet_test.h"

namespace {

using namespace dejanet;               // NOLINT(google-build-using-namespace)
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

constexpr uint16_t kPort = 4000;
constexpr char kRequests = 50;

// A request is one byte, its number, and the reply is the same byte.
class Counter final : public Handler {
 public:
  void OnEvent(Connection& connection, const Event& event) override {
    if (!Is<event::Read>(event)) return;
    for (const char request : connection.received()) {
      // Without this test, a request whose reply was lost would count twice.
      if (request > latest_) ++total_;
      latest_ = std::max(latest_, request);
    }
    if (!connection.Send(connection.received())) connection.Close();
    connection.Consume(connection.received().size());
  }

  int total() const { return total_; }

 private:
  char latest_ = 0;
  int total_ = 0;
};

bool TryRequest(Task& task, char request) {
  const Result<ConnectionId> server = task.Connect("server", kPort, 2s);
  if (!server.ok()) return false;
  char reply = 0;
  const bool answered = task.Send(*server, {&request, 1}) == Error::kNone &&
                        task.Receive(*server, {&reply, 1}, 2s).ok();
  task.Close(*server);
  return answered;
}

DEJANET_TEST(Counter, CountsEachRequestOnce) {
  Counter* counter = nullptr;
  sim.AddNode("server", [&](Node& node) {
    counter = &node.Make<Counter>();
    ASSERT_TRUE(node.loop().Listen("", kPort, *counter).ok());
  });
  sim.faults().Enable(FaultOptions::Network());
  char done = 0;
  sim.AddNode("client", [&](Node& node) {
    Spawn(node, [&](Task& task) {
      for (; done < kRequests; task.Sleep(1s)) {
        if (TryRequest(task, static_cast<char>(done + 1))) ++done;
      }
    });
  });
  sim.AddBacklog([&] { return kRequests - done; });
  sim.RunFor(1min);
  sim.HealAndSettle();

  EXPECT_EQ(counter->total(), kRequests);
}

}  // namespace
