// A client and a server in a simulation, each with a handler that records what reaches it.

#ifndef DEJANET_TESTS_UNIT_SIM_TWO_NODES_H_
#define DEJANET_TESTS_UNIT_SIM_TWO_NODES_H_

#include <map>
#include <string>
#include <vector>

#include "dejanet/sim/sim.h"
#include "gtest/gtest.h"

namespace dejanet {

using std::chrono::milliseconds;
using std::chrono::seconds;

inline Time At(int64_t ms) { return Time(milliseconds(ms)); }

// Gives the answers queued for each purpose, and then calm ones.
struct ScriptedSource final : ChoiceSource {
  uint64_t Answer(const Question& question) override {
    std::vector<uint64_t>& queue = answers[question.purpose.text()];
    if (queue.empty()) return 0;
    const uint64_t answer = queue.front();
    queue.erase(queue.begin());
    return answer;
  }

  std::map<std::string_view, std::vector<uint64_t>> answers;
};

struct Recorder final : Handler {
  explicit Recorder(Sim& owner) : sim(&owner) {}

  void OnEvent(Connection& source, const Event& event) override {
    if (source.is_listener() && !Is<event::Datagram>(event)) return;
    last = sim->now();
    connection = Is<event::Close>(event) ? nullptr : &source;
    closed = Is<event::Close>(event);
    if (const auto* failure = std::get_if<event::Failure>(&event)) error = failure->error;
    if (const auto* datagram = std::get_if<event::Datagram>(&event)) Note(datagram->bytes);
    if (Is<event::Read>(event)) {
      Note(source.received());
      source.Consume(source.unread());
    }
  }
  void Note(std::string_view bytes) { got.append(got.empty() ? "" : "|").append(bytes); }
  void Send(std::string_view bytes) const { ASSERT_TRUE(connection->Send(bytes)); }

  Sim* sim;
  Connection* connection = nullptr;
  std::string got;  // Each read or datagram, with bars between them.
  Time last;        // Of the latest event.
  Error error = Error::kNone;
  bool closed = false;
};

struct TwoNodes : testing::Test {
  void Dial(std::string_view host = "server", uint16_t port = 7, Transport transport = {}) {
    ASSERT_TRUE(client.loop().Connect(host, port, at_client, {.transport = transport}).ok());
  }
  // Connects, and runs until 1 s.
  void Establish(const LinkOptions& link = {}, Transport transport = {}) {
    sim.network().SetDefaultLink(link);
    Dial("server", 7, transport);
    sim.RunFor(seconds(1));
  }
  // The next operations that `fault` can strike get these answers.
  void Script(Fault fault, std::vector<uint64_t> answers) {
    sim.engine().SetOdds(fault, {1, 2});
    source.answers[InfoOf(fault).name.text()] = std::move(answers);
  }

  ScriptedSource source;
  Sim sim{source};
  Recorder at_server{sim};
  Recorder at_client{sim};
  Node& server = sim.AddNode("server", [this](Node& node) {
    for (const Transport transport : {Transport::kStream, Transport::kDatagram}) {
      EXPECT_TRUE(node.loop().Listen("", 7, at_server, {.transport = transport}).ok());
    }
  });
  Node& client = sim.AddNode("client", [](Node&) {});
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_SIM_TWO_NODES_H_
