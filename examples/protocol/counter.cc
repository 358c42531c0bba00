// The dejanet command line, for a protocol that it knows nothing of. Each client increments a
// counter of its own on a server, and repeats a request until it is answered.
//
//   bazel run //examples/protocol:counter -- run examples/protocol/counter.toml

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "dejanet/cli/main.h"
#include "dejanet/os/toml_reader.h"
#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"

namespace {

using namespace dejanet;               // NOLINT(google-build-using-namespace)
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

constexpr uint16_t kPort = 4000;
constexpr Rule kMiscounted{"miscounted", "", "Each request counts once, however often it is sent."};

// A request is {counter, id}, with ids from 1. Its reply is {counter, the count so far}.
using Packet = std::array<char, 2>;

class CounterDissector final : public Dissector {
 public:
  std::optional<Dissection> Next(std::string_view bytes, bool from_client) override {
    if (bytes.size() < sizeof(Packet)) return std::nullopt;
    return Dissection{
        .size = sizeof(Packet),
        .text = (from_client ? "INCREMENT id=" : "COUNT ") + std::to_string(bytes[1])};
  }
};

std::unique_ptr<Dissector> Recognise(const StreamOpening& opening) {
  return opening.port == kPort ? std::make_unique<CounterDissector>() : nullptr;
}

class Server final : public Handler {
 public:
  explicit Server(bool forgets_ids) : forgets_ids_(forgets_ids) {}

  void OnEvent(Connection& connection, const Event& event) override {
    // The bug: a client repeats its request on a new connection.
    if (Is<event::Close>(event) && forgets_ids_) latest_ids_.clear();
    while (Is<event::Read>(event) && connection.received().size() >= sizeof(Packet)) {
      const char counter = connection.received()[0];
      const char id = connection.received()[1];
      connection.Consume(sizeof(Packet));
      if (id > latest_ids_[counter]) ++counts_[counter];
      latest_ids_[counter] = std::max(latest_ids_[counter], id);
      if (!connection.Send(std::string{counter, counts_[counter]})) return connection.Close();
    }
  }

 private:
  bool forgets_ids_;
  std::map<char, char> latest_ids_;
  std::map<char, char> counts_;
};

NodeKind::Factory ReadServer(config::Table& keys) {
  const config::Value* value = keys.Get("forgets_ids");
  const bool forgets_ids = value != nullptr && value->AsBool();
  return [forgets_ids](Sim&) {
    return [forgets_ids](Node& node) {
      DEJANET_CHECK(node.loop().Listen("", kPort, node.Make<Server>(forgets_ids)).ok());
    };
  };
}

// The count in the server's reply, or nothing if none came.
std::optional<char> TryRequest(Task& task, char id) {
  const Result<ConnectionId> server = task.Connect("server", kPort, 2s);
  if (!server.ok()) return std::nullopt;
  Packet packet = {static_cast<char>(task.node().index()), id};
  bool ok = task.Send(*server, {packet.data(), packet.size()}) == Error::kNone;
  for (char& byte : packet) ok = ok && task.Receive(*server, {&byte, 1}, 2s).ok();
  task.Close(*server);
  return ok ? std::optional(packet[1]) : std::nullopt;
}

void RunClient(Task& task, uint64_t& requests_left) {
  Node& node = task.node();
  char id = 0;
  // On a fixed schedule, so that leaving one request out does not move the others.
  for (Time due = node.Now(); requests_left > 0; --requests_left, due += 2s) {
    if (due > node.Now()) task.Sleep(due - node.Now());
    if (!node.sim().BeginStep(node, "increment")) continue;
    std::optional<char> count = TryRequest(task, ++id);
    for (; !count; count = TryRequest(task, id)) task.Sleep(1s);
    if (*count == id) continue;
    node.sim().Fail(kMiscounted.name, std::string(node.name()) + " has a count of " +
                                          std::to_string(*count) + " on server after request " +
                                          std::to_string(id));
  }
}

NodeKind::Factory ReadClient(config::Table& keys) {
  const config::Value* value = keys.Require("requests");
  const uint64_t requests = value != nullptr ? value->AsNumber(1, 50) : 0;
  return [requests](Sim& sim) {
    auto& left = sim.Make<uint64_t>(requests);
    sim.AddBacklog([&left] { return left; });
    return [&left](Node& node) { Spawn(node, [&left](Task& task) { RunClient(task, left); }); };
  };
}

}  // namespace

int main(int argc, char** argv) {
  return Main(argc, argv,
              {.name = "counter",
               .rules = {kMiscounted},
               .dissectors = {Recognise},
               .node_kinds = {{"counter_server", ReadServer}, {"counter_client", ReadClient}}});
}
