// Usage: sim_bench pingpong|tasks|timers|fleet N
// dejanet's side of the simulator's benchmarks, set up as DEJANET_TEST and `dejanet run` set up a
// run: a seeded source, the trace hash and the monitors.

#include <array>
#include <chrono>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/harness/loop_judge.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"
#include "tests/bench/peers/meter.h"

namespace dejanet::bench {
namespace {

constexpr uint16_t kEchoPort = 7;

void Count(const Sim& sim) {
  meter.Tick([&] { return std::chrono::duration<double>(sim.now().time_since_epoch()).count(); });
}

// Sends each whole payload back. On a client it also sends the first, and counts.
class Echo final : public Handler {
 public:
  explicit Echo(const Sim* counted_in) : counted_in_(counted_in) {}

  void OnEvent(Connection& connection, const Event& event) override {
    if (Is<event::Connect>(event)) DEJANET_CHECK(connection.Send(std::string(kPayloadBytes, 'x')));
    if (!Is<event::Read>(event) || connection.received().size() < kPayloadBytes) return;
    DEJANET_CHECK(connection.Send(connection.received().substr(0, kPayloadBytes)));
    connection.Consume(kPayloadBytes);
    if (counted_in_ != nullptr) Count(*counted_in_);
  }

 private:
  const Sim* counted_in_;
};

void AddPingPong(Sim& sim, int clients) {
  sim.AddNode("server", [](Node& node) {
    DEJANET_CHECK(node.loop().Listen("", kEchoPort, node.Make<Echo>(nullptr)).ok());
  });
  for (int i = 0; i < clients; ++i) {
    sim.AddNode("client-" + std::to_string(i), [](Node& node) {
      DEJANET_CHECK(node.loop().Connect("server", kEchoPort, node.Make<Echo>(&node.sim())).ok());
    });
  }
}

using Payload = std::array<char, kPayloadBytes>;

void Send(Task& task, ConnectionId connection, const Payload& payload) {
  DEJANET_CHECK(task.Send(connection, {payload.data(), payload.size()}) == Error::kNone);
}

void Receive(Task& task, ConnectionId connection, Payload& payload) {
  for (std::span<char> rest = payload; !rest.empty();) {
    const Result<size_t> count = task.Receive(connection, rest);
    DEJANET_CHECK(count.ok());
    rest = rest.subspan(*count);
  }
}

// The same in blocking code. As on SimGrid's side, the server has a task for each client.
void AddTasks(Sim& sim, int clients) {
  sim.AddNode("server", [clients](Node& node) {
    for (int i = 0; i < clients; ++i) {
      Spawn(node, [i](Task& task) {
        const Result<ConnectionId> listener = task.Listen(kEchoPort + i);
        DEJANET_CHECK(listener.ok());
        const Result<ConnectionId> client = task.Accept(*listener);
        DEJANET_CHECK(client.ok());
        for (Payload payload;; Send(task, *client, payload)) Receive(task, *client, payload);
      });
    }
  });
  for (int i = 0; i < clients; ++i) {
    sim.AddNode("client-" + std::to_string(i), [i](Node& node) {
      Spawn(node, [i](Task& task) {
        const Result<ConnectionId> server = task.Connect("server", kEchoPort + i);
        DEJANET_CHECK(server.ok());
        for (Payload payload{};; Count(task.node().sim())) {
          Send(task, *server, payload);
          Receive(task, *server, payload);
        }
      });
    });
  }
}

void AddTimers(Sim& sim, int count) {
  sim.AddNode("node", [&sim, count](Node& node) {
    for (int i = 0; i < count; ++i) {
      const std::chrono::microseconds period(PeriodMicros(i));
      DEJANET_CHECK(node.loop().AddTimer(period, {.repeat = true}, [&sim] { Count(sim); }).ok());
    }
  });
}

// Each publisher sends a message every 4 ms to a topic of its own. One subscriber takes the topics
// of each ten.
void AddFleet(Sim& sim, int publishers) {
  constexpr int kPublishersPerSubscriber = 10;
  const Fleet fleet(sim);
  fleet.AddBroker("broker");
  for (int i = 0; i < publishers; i += kPublishersPerSubscriber) {
    const std::string group = std::to_string(i / kPublishersPerSubscriber);
    const FleetClient subscriber = fleet.AddClient("subscriber-" + group, {.keep_received = false});
    subscriber.Subscribe("site/" + group + "/+", Qos::kAtLeastOnce);
    subscriber.OnMessage([&sim](const AppMessage& message) {
      DEJANET_CHECK(message.qos == Qos::kAtLeastOnce && message.payload.size() == kPayloadBytes);
      Count(sim);
    });
  }
  std::vector<FleetClient> clients;
  clients.reserve(publishers);
  for (int i = 0; i < publishers; ++i)
    clients.push_back(fleet.AddClient("publisher-" + std::to_string(i)));
  sim.RunUntilIdle();
  for (int i = 0; i < publishers; ++i) {
    const std::string topic = absl::StrCat("site/", i / kPublishersPerSubscriber, "/", i);
    clients[i].PublishEvery(4ms, topic, Qos::kAtLeastOnce, /*count=*/1'000'000'000, kPayloadBytes);
  }
}

int Run(std::string_view kind, int size) {
  SeededSource source(1);
  Sim sim(source);
  JudgeLoops(sim);
  meter.set_warmup(size);
  if (kind == "pingpong") {
    AddPingPong(sim, size);
  } else if (kind == "tasks") {
    AddTasks(sim, size);
  } else if (kind == "timers") {
    AddTimers(sim, size);
  } else if (kind == "fleet") {
    AddFleet(sim, size);
  } else {
    return 2;
  }
  sim.RunFor(std::chrono::hours(24 * 365));  // The meter ends the process.
  if (sim.violation()) std::fprintf(stderr, "%s\n", sim.violation()->detail.c_str());
  return 1;
}

}  // namespace
}  // namespace dejanet::bench

int main(int argc, char** argv) {
  int size = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &size) || size < 1) return 2;
  return dejanet::bench::Run(argv[1], size);
}
