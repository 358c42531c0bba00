#include "dejanet/scenarios/file/expectations.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/subjects/testbed.h"

namespace dejanet::scenario {
namespace {

template <class... Parts>
void Fail(Node& node, const char* rule, const Parts&... parts) {
  node.Blame(rule, absl::StrCat(parts...));
}

void CheckAtMost(Node& node, const char* rule, const std::optional<uint64_t>& most, uint64_t count,
                 const char* what) {
  if (!most || count <= *most) return;
  Fail(node, rule, "reached ", Counted(count, what), " after ",
       DurationText(node.sim().now().time_since_epoch()), "; the scenario expects at most ", *most);
}

// `Client` is a FleetClient or a WireClient&. `late` is null if its subscriptions are not known.
template <class Client>
class ClientWatch {
 public:
  ClientWatch(const ClientExpectations& expect, Client client, Fleet fleet, LateSubscriptions* late)
      : expect_(&expect), client_(client), fleet_(fleet), late_(late) {
    Sim& sim = node().sim();
    client.OnStateChange([this] { OnChange(); });
    if (expect.connected_by) {
      // One instant later, so that all that happens at the deadline counts.
      sim.After(*expect.connected_by + Duration(1), [this] { CheckConnected(); });
    }
    if (expect.min_received) sim.OnSettled([this] { CheckReceived(); });
  }

 private:
  Node& node() const { return client_.node(); }

  void OnChange() {
    const ClientStats& stats = client_.stats();
    CheckAtMost(node(), "expect-max-attempts", expect_->max_attempts, stats.attempts,
                "connection attempt");
    CheckAtMost(node(), "expect-max-dropped", expect_->max_dropped, stats.dropped,
                "dropped message");
    if (expect_->min_received && client_.started() && late_ != nullptr)
      late_->Started(node().index());
    const bool was_connected = std::exchange(connected_, client_.connected());
    if (connected_ || !client_.started()) {
      ++outage_;
    } else if (was_connected && expect_->reconnected_within) {
      attempts_before_outage_ = stats.attempts;
      node().sim().InBackground(*expect_->reconnected_within + Duration(1),
                                [this, outage = outage_] { CheckReconnected(outage); });
    }
  }

  // A replay that leaves out a client's start must not make this fail.
  void CheckConnected() const {
    const ClientStats& stats = client_.stats();
    if (stats.connections > 0 || (stats.attempts == 0 && fleet_.left_out_steps())) return;
    Fail(node(), "expect-connected-by", "had not connected by ",
         DurationText(expect_->connected_by.value_or(Duration())), ", in ",
         Counted(stats.attempts, "attempt"));
  }

  void CheckReconnected(uint64_t outage) const {
    if (outage != outage_) return;
    Fail(node(), "expect-reconnected-within", "was still offline ",
         DurationText(expect_->reconnected_within.value_or(Duration())),
         " after losing its connection, in ",
         Counted(client_.stats().attempts - attempts_before_outage_, "attempt"));
  }

  // The number holds for the whole workload, so not for a replay of a part of it.
  void CheckReceived() const {
    const uint64_t least = expect_->min_received.value_or(0);
    const uint64_t received = client_.stats().received;
    if (received >= least) return;
    Trace& trace = node().sim().trace();
    if (fleet_.left_out_steps())
      return trace.CountNotJudged(node().index(), "min_received, as steps were left out");
    if (late_ != nullptr && received + late_->MissedBy(node().index()) >= least)
      return trace.CountNotJudged(node().index(), "min_received, as a fault delayed its SUBSCRIBE");
    Fail(node(), "expect-min-received", "received ", Counted(received, "message"),
         "; the scenario expects at least ", least);
  }

  const ClientExpectations* expect_;
  Client client_;
  Fleet fleet_;
  LateSubscriptions* late_;
  uint64_t outage_ = 0;  // Changes when an outage ends.
  uint64_t attempts_before_outage_ = 0;
  bool connected_ = false;
};

class DeliveryWatch {
 public:
  DeliveryWatch(WireClient& sender, WireClient& receiver, Delivery delivery, Fleet fleet)
      : sender_(&sender.node()), receiver_(&receiver.node()), delivery_(delivery), fleet_(fleet) {
    sender.OnSent([this](const mqtt::Publish& publish) { OnSent(publish); });
    receiver.OnReceived([this](const mqtt::Publish& publish) { OnReceived(publish); });
    // A program may go on publishing until the run ends.
    sender_->sim().OnSettling([this] { due_until_ = sender_->sim().now(); });
    sender_->sim().OnSettled([this] { CheckAllArrived(); });
  }

 private:
  struct Sent {
    uint64_t place = 0;  // Within its topic, from 1.
    Time time;
    bool arrived = false;
  };
  struct Topic {
    std::map<std::string, Sent, std::less<>> messages;  // By payload.
    uint64_t first_arrival = 0;                         // These two are places.
    uint64_t latest_arrival = 0;
  };

  void OnSent(const mqtt::Publish& publish) {
    auto& messages = topics_[std::string(publish.topic)].messages;
    messages.try_emplace(std::string(publish.payload),
                         Sent{messages.size() + 1, sender_->sim().now()});
  }

  void OnReceived(const mqtt::Publish& publish) {
    const auto topic = topics_.find(publish.topic);
    if (topic == topics_.end()) return;
    auto& [messages, first, latest] = topic->second;
    const auto message = messages.find(publish.payload);
    if (message == messages.end()) return;
    has_arrivals_ = true;
    if (std::exchange(message->second.arrived, true)) {
      if (delivery_ == Delivery::kExactlyOnce) Blame("got", topic->first, message->first, " twice");
      return;
    }
    if (message->second.place < latest)
      Blame("got", topic->first, message->first, " after a later one");
    if (first == 0) first = message->second.place;
    latest = message->second.place;
  }

  // What came before the first arrival may have come before the subscription.
  void CheckAllArrived() const {
    if (!has_arrivals_ &&
        (fleet_.left_out_steps() || delivery_ == Delivery::kInOrder || topics_.empty())) {
      return sender_->sim().trace().CountNotJudged(sender_->index(),
                                                   "the arrival of its messages, as none arrived");
    }
    for (const auto& [name, topic] : topics_) {
      if (delivery_ == Delivery::kInOrder || (has_arrivals_ && topic.first_arrival == 0)) continue;
      for (const auto& [payload, sent] : topic.messages) {
        if (sent.arrived || sent.place < topic.first_arrival || sent.time > due_until_) continue;
        return Blame("never got", name, payload, "");
      }
    }
  }

  void Blame(const char* deed, std::string_view topic, std::string_view payload,
             const char* how) const {
    Fail(*receiver_, delivery_ == Delivery::kInOrder ? "expect-in-order" : "expect-exactly-once",
         deed, " ", Mention({topic, payload}), " from ", std::string(sender_->name()), how);
  }

  Node* sender_;
  Node* receiver_;
  Delivery delivery_;
  Fleet fleet_;
  std::map<std::string, Topic, std::less<>> topics_;
  Time due_until_ = kNever;
  bool has_arrivals_ = false;
};

}  // namespace

void Expect(const BrokerExpectations& expect, FleetBroker broker) {
  broker.OnStateChange([&expect, broker] {
    CheckAtMost(broker, "expect-max-refusals", expect.max_refusals, broker.stats().refusals,
                "refused connection");
    CheckAtMost(broker, "expect-max-dropped", expect.max_dropped, broker.stats().dropped,
                "dropped message");
  });
}

void Expect(const GroupSpec& group, FleetClient client, Fleet fleet, LateSubscriptions& late) {
  if (group.expect == ClientExpectations()) return;
  const NodeIndex node = client.node().index();
  if (group.expect.min_received) {
    std::set<std::string> filters;
    for (const SubscriptionSpec& each : group.subscriptions)
      filters.insert(Expand(each.filter, group, node - group.nodes.first + 1));
    late.Watch(node, filters.size());
  }
  client.node().sim().Make<ClientWatch<FleetClient>>(group.expect, client, fleet, &late);
}

void ExpectOnTheWire(const ClientExpectations& expect, WireClient& client, Fleet fleet) {
  client.node().sim().Make<ClientWatch<WireClient&>>(expect, client, fleet, nullptr);
}

void ExpectDelivery(WireClient& sender, WireClient& receiver, Delivery delivery, Fleet fleet) {
  sender.node().sim().Make<DeliveryWatch>(sender, receiver, delivery, fleet);
}

}  // namespace dejanet::scenario
