#include "dejanet/scenarios/file/expectations.h"

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"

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

class ClientWatch {
 public:
  ClientWatch(const ClientExpectations& expect, FleetClient client, Fleet fleet,
              LateSubscriptions& late)
      : expect_(&expect), client_(client), fleet_(fleet), late_(&late) {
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
    if (expect_->min_received && client_.started()) late_->Started(node().index());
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
    if (received + late_->MissedBy(node().index()) >= least)
      return trace.CountNotJudged(node().index(), "min_received, as a fault delayed its SUBSCRIBE");
    Fail(node(), "expect-min-received", "received ", Counted(received, "message"),
         "; the scenario expects at least ", least);
  }

  const ClientExpectations* expect_;
  FleetClient client_;
  Fleet fleet_;
  LateSubscriptions* late_;
  uint64_t outage_ = 0;  // Changes when an outage ends.
  uint64_t attempts_before_outage_ = 0;
  bool connected_ = false;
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
  client.node().sim().Make<ClientWatch>(group.expect, client, fleet, late);
}

}  // namespace dejanet::scenario
