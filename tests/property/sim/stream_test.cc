// Streams under every fault at once.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/sim/node_clock.h"
#include "dejanet/sim/sim.h"
#include "gtest/gtest.h"
#include "rapidcheck/gtest.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// What each end of each connection has sent, by its address and its peer's.
using Ledger = std::map<std::pair<std::string, std::string>, std::string>;

// Dials, sends, pauses and closes at random, and holds what it reads against the ledger.
class Chatter final : public Handler {
 public:
  Chatter(Node& node, Ledger& ledger, const bool& active) : node_(&node), ledger_(&ledger) {
    (void)node.loop().Listen("", 7, *this);
    (void)node.loop().AddTimer(milliseconds(300), {.repeat = true}, [this, &active] {
      if (active) Act();
    });
  }

  void Unpause() {
    for (const auto& [id, peer] : peers_) node_->loop().Find(id)->SetFull(false);
  }
  // Of those still open, whose bytes have all had time to arrive.
  bool HasReadEverything() const {
    return std::ranges::all_of(peers_, [](const auto& entry) {
      return entry.second.read == entry.second.inbound->size();
    });
  }
  void CloseThoseItDialled() {
    for (const ConnectionId id : dialled_) node_->loop().Find(id)->Close();
  }

 private:
  struct Peer {
    std::string* outbound;
    const std::string* inbound;
    size_t read = 0;
  };

  static std::string Text(const Address& address) {
    return std::to_string(address.ip.back()) + ":" + std::to_string(address.port);
  }
  uint64_t Draw(uint64_t max) { return node_->sim().choices().Uniform("act", node_->id(), max); }

  void Act() {
    const uint64_t action = Draw(15);
    if (peers_.empty() || action == 0) {
      const auto target = static_cast<NodeIndex>(Draw(node_->sim().node_count() - 1));
      dialled_.insert((*node_->loop().Connect(node_->sim().node(target).name(), 7, *this))->id());
      return;
    }
    auto& [id, peer] = *std::next(peers_.begin(), static_cast<int>(Draw(peers_.size() - 1)));
    Connection& connection = *node_->loop().Find(id);
    if (action == 1) return Draw(1) == 0 ? connection.Close() : connection.Drain();
    if (action == 2) return connection.SetFull(!connection.full());
    std::string bytes(Draw(100), '\0');
    node_->host().FillRandom(bytes);
    if (connection.Send(bytes)) *peer.outbound += bytes;
  }

  void OnEvent(Connection& connection, const Event& event) override {
    if (Is<event::Connect>(event) || Is<event::Accept>(event)) {
      const std::string local = Text(connection.local_address());
      const std::string remote = Text(connection.peer_address());
      peers_[connection.id()] = {&(*ledger_)[{local, remote}], &(*ledger_)[{remote, local}]};
    } else if (Is<event::Read>(event)) {
      Peer& peer = peers_.at(connection.id());
      if (!std::string_view(*peer.inbound).substr(peer.read).starts_with(connection.received())) {
        return node_->sim().Fail("prefix", "a stream delivered what was not written");
      }
      peer.read += connection.unread();
      connection.Consume(connection.unread());
    } else if (Is<event::Close>(event)) {
      peers_.erase(connection.id());
      dialled_.erase(connection.id());
    }
  }

  Node* node_;
  Ledger* ledger_;
  std::map<ConnectionId, Peer> peers_;
  std::set<ConnectionId> dialled_;
};

RC_GTEST_PROP(Streams, DeliverAPrefixSettleAndAreRecycled,
              (uint64_t seed, uint8_t buffer, uint8_t latency_ms, bool slow, bool long_faults)) {
  SeededSource source(seed);
  Ledger ledger;
  bool active = true;
  Chatter* chatters[3] = {};
  Sim sim(source);
  JudgeLoops(sim);
  sim.network().SetDefaultLink({.latency = milliseconds(latency_ms),
                                .jitter = milliseconds(latency_ms / 2),
                                .bandwidth = slow ? 500U : 0U,
                                .buffer = 1U + buffer,
                                .loss = {1, 100}});
  FaultOptions faults = FaultOptions::NetworkAndClocks();
  faults.every = seconds(long_faults ? 300 : 20);
  faults.longest = seconds(long_faults ? 2000 : 10);
  for (const char* name : {"a", "b", "c"}) {
    faults.crash.emplace_back(sim.AddNode(name, [&](Node& node) {
      chatters[node.index()] = &node.Make<Chatter>(node, ledger, active);
    }));
  }
  sim.faults().Enable(faults);
  sim.RunFor(seconds(long_faults ? 1500 : 60));

  active = false;
  sim.faults().Heal();
  for (Chatter* chatter : chatters) chatter->Unpause();
  sim.HealAndSettle();
  if (sim.violation()) RC_FAIL(sim.violation()->rule + ": " + sim.violation()->detail);
  for (const Chatter* chatter : chatters) RC_ASSERT(chatter->HasReadEverything());

  for (Chatter* chatter : chatters) chatter->CloseThoseItDialled();
  sim.RunUntilIdle();
  RC_ASSERT(!sim.violation());
  RC_ASSERT(sim.network().open_stream_count() == 0U);
}

RC_GTEST_PROP(NodeClock, KnowsWhenItWillFirstReadATime, (int32_t step, uint32_t ahead)) {
  const Time now{Duration(*rc::gen::inRange<int64_t>(0, int64_t{1} << 58))};
  NodeClock clock;
  clock.StepMonotonic(milliseconds(step));
  const Time before = clock.Monotonic(now);
  clock.SetDrift(now, *rc::gen::inRange(-NodeClock::kMaxDriftPpm, NodeClock::kMaxDriftPpm));
  RC_ASSERT(clock.Monotonic(now) == before);
  const Time local = before + Duration(ahead);
  const Time when = clock.WhenItReads(local);
  RC_ASSERT(clock.Monotonic(when) >= local);
  RC_ASSERT(clock.Monotonic(when - Duration(1)) < local);
}

}  // namespace
}  // namespace dejanet
