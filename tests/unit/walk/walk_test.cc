// Walks every state of a real publisher, broker and subscriber for one QoS 2 message and one lost
// connection, by copying and encoding them, with the monitor riding along.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/broker/broker_machine.h"
#include "core/client/client_machine.h"
#include "gtest/gtest.h"
#include "model/monitors/mqtt_monitor.h"

namespace dejanet::mqtt {
namespace {

constexpr uint32_t kPublisher = 0;
constexpr uint32_t kSubscriber = 1;
constexpr uint32_t kBroker = 2;
constexpr MessageView kMessage{"door", "open", 2};

struct End {
  uint32_t party = 0;
  bool open = true;
  bool closing = false;
  bool cut = false;
  std::vector<std::string> unsent;  // Queued by the party. Closing discards it.
  std::vector<std::string> unread;  // In the network.
};

// Ends come in pairs: a client's at an even index, and the broker's after it.
class World final : private ClientSink, private BrokerSink, private Verdicts {
 public:
  World(Version version, bool subscriber_keeps_session)
      : clients_{Client("publisher", version, true),
                 Client("subscriber", version, subscriber_keeps_session)},
        broker_(BrokerSettings{}, now_) {
    const WindowPromise window{.max_inflight_messages = 20, .max_queued_messages = 1000};
    monitor_.AddBroker(kBroker, "broker", {.conduct = Conduct::kDejanet, .window = window});
    for (const uint32_t party : {kPublisher, kSubscriber}) {
      monitor_.AddClient(party, clients_[party].client_id(),
                         {.conduct = Conduct::kDejanet, .window = window});
      EXPECT_EQ(clients_[party].Start(now_), Error::kNone);
    }
    EXPECT_EQ(ClientAt(kSubscriber).Subscribe(now_, kMessage.topic, {Qos::kExactlyOnce}, *this),
              Error::kNone);
  }

  // Connects and subscribes by one schedule: the walk is about the message.
  World Prepared() const {
    World world = *this;
    for (bool calm = false; !world.ready();) world = std::move(world.Successors(calm).front());
    EXPECT_FALSE(world.published_);
    return world;
  }

  // Sets `calm` if nothing but a fault can happen next.
  std::vector<World> Successors(bool& calm) const {
    std::vector<World> next;
    for (const uint32_t party : {kPublisher, kSubscriber}) {
      if (clients_[party].phase() == ClientMachine::Phase::kWaiting) {
        next.emplace_back(*this).Connect(party);
      }
    }
    if (!published_ && subscribed_) next.emplace_back(*this).Publish();
    for (uint32_t i = 0; i < ends_.size(); ++i) {
      const End& end = ends_[i];
      if (!end.open) continue;
      if (!end.unsent.empty()) next.emplace_back(*this).Write(i);
      if (!end.unread.empty()) next.emplace_back(*this).Read(i);
      if (end.cut || (end.closing && end.unsent.empty())) next.emplace_back(*this).Hangup(i);
    }
    calm = next.empty();
    for (uint32_t i = 0; i < ends_.size() && !cut_; i += 2) next.emplace_back(*this).Cut(i);
    return next;
  }

  std::string Encoded() const {
    Buffer bytes(Heap());
    StateEncoder out(bytes, now_);
    out.Add(clients_[kPublisher], clients_[kSubscriber], broker_, monitor_, subscribed_, published_,
            cut_, delivered_, completed_, ends_.size());
    for (const End& end : ends_) {
      out.Add(end.party, end.open, end.closing, end.cut, end.unsent.size(), end.unread.size());
      for (const std::string& packet : end.unsent) out.Add(packet);
      for (const std::string& packet : end.unread) out.Add(packet);
    }
    return std::string(bytes.view());
  }

  void Settle() {
    for (const uint32_t party : {kPublisher, kSubscriber, kBroker}) monitor_.Settled(At(party));
  }

  int delivered() const { return delivered_; }
  int completed() const { return completed_; }

 private:
  static ClientMachine Client(std::string_view id, Version version, bool keeps_session) {
    return {Heap(),
            {.client_id = id,
             .version = version,
             .clean_start = !keeps_session,
             .keepalive = std::chrono::seconds(0)}};
  }

  bool ready() const { return subscribed_ && clients_[kPublisher].connected(); }

  Moment At(uint32_t party) { return {party, now_, *this}; }
  ClientMachine& ClientAt(uint32_t party) { return clients_[acting_ = party]; }

  void Connect(uint32_t party) {
    now_ = std::max(now_, clients_[party].deadline());
    monitor_.AttemptStarted(At(party));
    ClientAt(party).OnTime(now_, *this);
    const auto end = static_cast<uint32_t>(ends_.size());
    ends_.insert(ends_.end(), {{.party = party}, {.party = kBroker}});
    end_of_[party] = end;
    monitor_.Opened(At(party), end);
    monitor_.Opened(At(kBroker), end + 1);
    ClientAt(party).OnTransportOpen(now_, *this);
    broker_.OnAccept(ListenerId{0}, PeerId{end + 1}, now_, *this);
  }

  void Publish() {
    published_ = true;
    monitor_.PublishAccepted(At(kPublisher), kMessage);
    EXPECT_EQ(ClientAt(kPublisher)
                  .Publish(now_, kMessage.topic, kMessage.payload, {Qos::kExactlyOnce}, *this),
              Error::kNone);
  }

  static std::string TakeFirst(std::vector<std::string>& packets) {
    std::string packet = std::move(packets.front());
    packets.erase(packets.begin());
    return packet;
  }

  void Write(uint32_t end) {
    const std::string packet = TakeFirst(ends_[end].unsent);
    monitor_.Wrote(At(ends_[end].party), end, packet);
    if (!ends_[end].cut) ends_[end ^ 1].unread.push_back(packet);
  }

  void Read(uint32_t end) {
    const std::string packet = TakeFirst(ends_[end].unread);
    const uint32_t party = ends_[end].party;
    monitor_.Read(At(party), end, packet);
    EXPECT_EQ(party == kBroker ? broker_.OnBytes(PeerId{end}, packet, now_, *this)
                               : ClientAt(party).OnReceived(now_, packet, *this),
              packet.size());
  }

  // What was written before may still arrive, until its reader notices.
  void Cut(uint32_t end) { cut_ = ends_[end].cut = ends_[end + 1].cut = true; }

  void Hangup(uint32_t end) {
    const uint32_t party = ends_[end].party;
    ends_[end] = {.party = party, .open = false};
    ends_[end ^ 1].cut = ends_[end ^ 1].open;
    monitor_.Closed(At(party), end, ClosedBy::kPeerOrNetwork);
    party == kBroker ? broker_.OnClosed(PeerId{end}, now_, *this)
                     : ClientAt(party).OnTransportClosed(now_, Error::kReset, *this);
  }

  Error OpenTransport(std::string_view /*host*/, uint16_t /*port*/) override {
    return Error::kNone;
  }
  bool Send(std::string_view packet) override { return Send(PeerId{end_of_[acting_]}, packet); }
  void CloseTransport(bool /*flush*/) override { Close(PeerId{end_of_[acting_]}); }
  void OnSubscribed(std::string_view /*filter*/, Reason /*reason*/) override { subscribed_ = true; }
  void OnMessage(const mqtt::Publish& message) override {
    ++delivered_;
    monitor_.MessageDelivered(At(acting_), {message.topic, message.payload});
  }
  void OnPublished(const Outgoing& /*message*/) override {
    ++completed_;
    monitor_.PublishCompleted(At(acting_), kMessage);
  }

  bool Send(PeerId peer, std::string_view packet) override {
    ends_[static_cast<size_t>(peer)].unsent.emplace_back(packet);
    return true;
  }
  void Close(PeerId peer) override { ends_[static_cast<size_t>(peer)].closing = true; }
  void SetReadingPaused(PeerId /*peer*/, bool /*paused*/) override {}
  void SetAcceptingPaused(ListenerId /*listener*/, bool /*paused*/) override {}

  void Broken(const Rule& rule, std::string detail) override {
    ADD_FAILURE() << rule.name << ": " << detail;
  }

  Time now_{};
  std::array<ClientMachine, 2> clients_;
  BrokerMachine broker_;
  MqttMonitor monitor_;
  std::vector<End> ends_;
  std::array<uint32_t, 2> end_of_{};
  uint32_t acting_ = 0;  // The client whose machine is being called.
  bool subscribed_ = false;
  bool published_ = false;
  bool cut_ = false;
  int delivered_ = 0;
  int completed_ = 0;
};

struct Outcomes {
  size_t states = 0;
  std::array<size_t, 3> final_by_deliveries{};  // None, one, more.
};

Outcomes Walk(const World& start) {
  constexpr size_t kRunaway = 200'000;
  Outcomes outcomes;
  std::unordered_set<std::string> seen = {start.Encoded()};
  std::vector<World> frontier = {start};
  while (!frontier.empty() && seen.size() < kRunaway && !testing::Test::HasFailure()) {
    World world = std::move(frontier.back());
    frontier.pop_back();
    bool calm = false;
    std::vector<World> successors = world.Successors(calm);
    if (calm) {
      world.Settle();
      EXPECT_EQ(world.completed(), 1);
      ++outcomes.final_by_deliveries[std::min(world.delivered(), 2)];
    }
    for (World& next : successors) {
      if (seen.insert(next.Encoded()).second) frontier.push_back(std::move(next));
    }
  }
  EXPECT_TRUE(frontier.empty());
  outcomes.states = seen.size();
  testing::Test::RecordProperty("states", static_cast<int>(outcomes.states));
  return outcomes;
}

class Walks : public testing::TestWithParam<Version> {};

TEST_P(Walks, DeliverExactlyOnceInEveryFinalState) {
  const Outcomes outcomes = Walk(World(GetParam(), /*subscriber_keeps_session=*/true).Prepared());
  EXPECT_GT(outcomes.states, 100);
  EXPECT_EQ(outcomes.final_by_deliveries[0], 0);
  EXPECT_GT(outcomes.final_by_deliveries[1], 0);
  EXPECT_EQ(outcomes.final_by_deliveries[2], 0);
}

// The walk can see a loss, and the monitor knows that this one was agreed to.
TEST_P(Walks, LoseTheMessageInSomeIfTheSubscriberKeepsNoSession) {
  const Outcomes outcomes = Walk(World(GetParam(), /*subscriber_keeps_session=*/false).Prepared());
  EXPECT_GT(outcomes.final_by_deliveries[0], 0);
  EXPECT_EQ(outcomes.final_by_deliveries[2], 0);
}

INSTANTIATE_TEST_SUITE_P(BothVersions, Walks, testing::Values(Version::k311, Version::k5));

}  // namespace
}  // namespace dejanet::mqtt
