// Random operations on real connections, from outside and from within their own events.

#include <deque>
#include <string>
#include <tuple>
#include <vector>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/sim/sim.h"
#include "gtest/gtest.h"
#include "rapidcheck/gtest.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

// An operation, the connection it is for, and when it happens.
using Command = std::tuple<uint8_t, uint8_t, uint8_t>;

// One end of a connection, and a protocol on it whose one message is ended by the end of the
// stream. The Sim records what it finds, since exceptions may not cross the loop.
class End final : public Layer, public Handler {
 public:
  End(Sim& sim, Connection& connection) : sim_(&sim), live_(&connection) {
    connection.set_handler(*this);
    connection.PushLayer(*this);
  }

  void Do(uint8_t operation) {
    if (live_ == nullptr) return;
    switch (operation % 8) {
      case 0:
        return live_->Close();
      case 1:
        return live_->Drain();
      case 2:
        keep_open_ = operation > 64;
        return live_->Fail(Error::kProtocol);
      case 3:
        return live_->SetFull(!live_->full());
      default:
        if (live_->Send(std::string(operation, 'x'))) unsent_ += operation;
    }
  }
  void DoDuringAnEvent(uint8_t operation, End& target) { armed_.emplace_back(operation, &target); }
  bool finished() const { return removed_; }

 private:
  Flow OnEvent(const Event& event) override {
    if (Is<event::Close>(event)) Emit(event::User{.bytes = ReceivedBelow()});
    return Flow::kPass;
  }
  void OnRemoved() override {
    Expect(closed_, "a layer is removed only after CLOSE");
    removed_ = true;
  }

  void OnEvent(Connection& connection, const Event& event) override {
    Expect(!closed_, "CLOSE comes once and last");
    if (const auto* read = std::get_if<event::Read>(&event)) read_ += read->count;
    if (const auto* write = std::get_if<event::Write>(&event)) unsent_ -= write->count;
    if (Is<event::Read>(event) || Is<event::Write>(event)) {
      Expect(!connection.closing(), "a closing connection does no I/O");
    }
    if (Is<event::Failure>(event)) {
      Expect(connection.closing(), "closing is set before ERROR");
      if (keep_open_) connection.KeepOpen();
    }
    if (const auto* message = std::get_if<event::User>(&event)) {
      Expect(message->bytes.size() == read_, "the last message has every unread byte");
      got_message_ = true;
    }
    if (Is<event::Close>(event)) OnClose(connection);
    if (!armed_.empty()) {
      const auto [operation, target] = armed_.back();
      armed_.pop_back();
      target->Do(operation);
    }
    if (Is<event::Close>(event)) live_ = nullptr;
  }

  void OnClose(const Connection& connection) {
    closed_ = true;
    Expect(got_message_, "the layer sees CLOSE before the handler");
    Expect(connection.unread() == read_ && connection.unsent() == unsent_, "buffers are intact");
    Expect(connection.lifecycle().close_cause() != CloseCause::kDrained || unsent_ == 0,
           "a drained connection has sent everything");
  }
  void Expect(bool holds, const char* rule) {
    if (!holds) sim_->Fail("close-order", rule);
  }

  Sim* sim_;
  Connection* live_;
  std::vector<std::pair<uint8_t, End*>> armed_;
  size_t read_ = 0;
  size_t unsent_ = 0;
  bool keep_open_ = false;
  bool got_message_ = false;
  bool closed_ = false;
  bool removed_ = false;
};

struct Ends final : Handler {
  explicit Ends(Sim& owner) : sim(&owner) {}
  void OnEvent(Connection& connection, const Event& event) override {
    if (Is<event::Open>(event) && !connection.is_listener()) all.emplace_back(*sim, connection);
  }

  Sim* sim;
  std::deque<End> all;
};

RC_GTEST_PROP(Connections, CloseInOrder, (const std::vector<Command>& commands, uint64_t seed)) {
  constexpr ConnectionOptions kOptions{
      .receive_cap = 200, .send_cap = 400, .drain_timeout = milliseconds(20)};
  SeededSource source(seed);
  Sim sim(source);
  JudgeLoops(sim);
  Ends& ends = sim.Make<Ends>(sim);
  sim.network().SetDefaultLink({.buffer = 50});
  Node& server =
      sim.AddNode("server", [&](Node& node) { (void)node.loop().Listen("", 7, ends, kOptions); });
  Node& client = sim.AddNode("client", [](Node&) {});
  sim.faults().Enable(
      {.splits = true, .refusals = true, .resets = true, .every = milliseconds(100)});

  for (const auto& [operation, which, when] : commands) {
    if (ends.all.empty() || which % 6 == 0) {
      RC_ASSERT(client.loop().Connect("server", 7, ends, kOptions).ok());
    }
    const auto recent = [&](size_t pick) -> End& {
      return ends.all.rbegin()[static_cast<int>(pick % std::min<size_t>(ends.all.size(), 5))];
    };
    if (when % 3 == 0) {
      recent(when).DoDuringAnEvent(operation, recent(which));
    } else {
      recent(which).Do(operation);
    }
    if (when % 2 == 0) sim.RunFor(milliseconds(when % 8));
  }
  server.loop().Shutdown();
  client.loop().Shutdown();
  if (sim.violation()) RC_FAIL(sim.violation()->rule + ": " + sim.violation()->detail);
  for (const End& end : ends.all) RC_ASSERT(end.finished());
}

}  // namespace
}  // namespace dejanet
