// Holds simulated nodes to the MQTT standard and to their promises. It reads the trace, so it
// judges whatever runs on a node. A Fleet has one: see Fleet::judge(). Inside TLS it needs a tap
// (tap.h) or our server's keys. It reports any other connection, or MQTT 3.1, as not judged.
// A sweep has no verdict if one of its nodes never connects, or subscribes and is sent nothing.
//
//   Node& node = sim.AddNode("my-broker", BootMyBroker);
//   fleet.judge().AddBroker(node, {.window = {.max_queued_messages = 100}}, /*ports=*/{1883});

#ifndef DEJANET_SCENARIOS_MQTT_JUDGE_H_
#define DEJANET_SCENARIOS_MQTT_JUDGE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/scenarios/mqtt_census.h"
#include "dejanet/scenarios/mqtt_trace_judge.h"
#include "dejanet/scenarios/tls_tap.h"
#include "dejanet/scenarios/websocket_tap.h"
#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

class MqttTopology;

// Make it with sim.Make<MqttJudge>(sim). A broken rule fails the run.
class MqttJudge final : private TraceObserver,
                        private StreamPrefetcher,
                        private MqttTraceJudge::Environment,
                        private WebSocketTap::Sink {
 public:
  explicit MqttJudge(Sim& sim);
  ~MqttJudge();

  // Judges made from now on add to Coverage::met the occasions that their runs come to, for
  // ExerciseOf() (model/monitors/mqtt_exercise.h). That takes a little time, and changes no run.
  static void ReportOccasions();

  // Call these before the node's first MQTT connection opens, and again to change its promise.
  // Connections on other ports are not judged.
  void AddBroker(Node& node, const BrokerPromise& promise,
                 const std::vector<uint16_t>& ports = {kMqttPort});
  void AddClient(Node& node, const ClientPromise& promise, uint16_t port = kMqttPort);

  // The brokers of these names are judged as one: the nodes of a cluster, or a proxy and what is
  // behind it. Call it before adding them. Any other connection from one broker to another's MQTT
  // port is a bridge, and is judged as a client's.
  void JoinBrokers(std::vector<std::string> names);
  // For a process on a node that stays up: it has begun, has been asked to stop, or has ended.
  void Started(Node& node);
  void Stopped(Node& node);
  void Exited(Node& node);

  // The node is judged like any other, but need never connect nor be sent anything.
  void AddBystander(const Node& node) { census_.AddBystander(node.index()); }
  // For a search that draws other clients for each seed: those that report everything are
  // bystanders, and a seed has none now and then.
  void set_clients_drawn() { census_.set_clients_drawn(); }

  // From now on the broker shows a certificate with this flaw, as in "has expired", and no client
  // may send it anything. Empty for a sound one.
  void SetCertificateFlaw(const Node& broker, std::string flaw) {
    certificate_flaws_[broker.index()] = std::move(flaw);
  }

  // For a rule that a search judges itself. `deed` follows the party's name.
  void Blame(const Rule& rule, std::string_view party, std::string_view deed) override;

  // For what the wire does not show: monitor().MessageDelivered(At(node), message).
  MqttMonitor& monitor() { return judge_.monitor(); }
  Moment At(Node& node) { return judge_.At(node.index(), node.Now()); }
  // The number by which the monitor knows the listeners on `port`.
  uint32_t ListenerOf(const Node& broker, uint16_t port) const {
    return judge_.ListenerOf(broker.index(), port);
  }

 private:
  // A connection that was accepted under a flawed certificate.
  struct Untrustworthy {
    NodeIndex client;
    std::string flaw;
  };

  void OnTrace(Time now, const TraceEvent& event) override;
  void Pass(const TraceEvent& event) override;
  void PassFault(const TraceEvent& event, const char* cause) override;
  void GiveUp(const TraceEvent& event) override { judge_.GiveUpOn(event, "WebSocket"); }
  void Prefetch(uint32_t node, uint32_t stream, bool initiator, int hops) const override;
  void JudgeTrust(const TraceEvent& event);
  void NoteStates(const TraceEvent& event);
  Time ClockOf(NodeIndex node) override;
  Time ClockAfter(NodeIndex node, Duration ahead) override;
  bool IsUp(NodeIndex node) override;
  void NotJudged(NodeIndex node, std::string_view note) override;
  void RejectReport(NodeIndex node, const Line& report, std::string_view cause) override;
  void Broken(const Rule& rule, std::string detail) override;
  void Charge(const Breach& breach) override;
  void Advise(const Rule& rule, std::string_view party, std::string_view deed) override;
  void Doubt(std::string_view party, std::string_view what) override;
  MqttTopology& Topology();
  void JudgeSettled();

  Sim* sim_;
  MqttTraceJudge judge_;
  MqttCensus census_;
  WebSocketTap websockets_;
  TlsTap tls_;
  std::unique_ptr<MqttTopology> topology_;  // Null in most runs.
  std::map<NodeIndex, std::string> certificate_flaws_;
  std::map<uint32_t, Untrustworthy> untrustworthy_;     // By stream.
  std::set<std::pair<std::string, uint64_t>> tainted_;  // Parties and sessions, as in a Breach.
  NodeIndex node_limit_ = 0;                            // Every judged node has a lower index.
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_JUDGE_H_
