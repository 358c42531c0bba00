// The judging of what is not one broker on one node: several nodes that act as one, and the
// connections that a broker makes as a bridge. MqttJudge owns it.

#ifndef DEJANET_SCENARIOS_MQTT_TOPOLOGY_H_
#define DEJANET_SCENARIOS_MQTT_TOPOLOGY_H_

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "dejanet/scenarios/client_roster.h"
#include "dejanet/scenarios/joined_broker.h"
#include "dejanet/scenarios/mqtt_framer.h"

namespace dejanet {

class MqttTopology {
 public:
  // `nodes` judges each node by itself.
  MqttTopology(Sim& sim, MqttTraceJudge::Environment& environment, MqttTraceJudge& nodes)
      : sim_(&sim),
        environment_(&environment),
        nodes_(&nodes),
        bridges_(environment, {}, ClientRoster::Lives::kSeen) {}

  void Join(std::vector<std::string> names);
  // Returns whether the node is a part of a joined broker.
  bool AddBroker(const Node& node, const BrokerPromise& promise,
                 const std::vector<uint16_t>& ports);
  void SetRunning(NodeIndex node, bool running);

  // For every event, once there is a joined broker or a broker has made a connection.
  void OnEvent(const TraceEvent& event);
  void OnFaultyFrame(const TraceEvent& event, const char* cause);
  void JudgeEnd(bool cut_off);

 private:
  // What a bridge brings in.
  struct Inflow {
    MqttFramer framer;
    bool tapped = false;
  };

  JoinedBroker* JoinedBrokerOf(NodeIndex node);
  void OnConnect(const TraceEvent& event);
  void Follow(const TraceEvent& event, Inflow& inflow);
  // Calls `tell(monitor, moment)` for each monitor that judges the node as a broker.
  template <class Teller>
  void TellMonitors(NodeIndex node, Teller tell);

  Sim* sim_;
  MqttTraceJudge::Environment* environment_;
  MqttTraceJudge* nodes_;
  std::list<JoinedBroker> joined_;
  ClientRoster bridges_;
  std::map<uint32_t, Inflow> inflows_;  // By stream.
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_TOPOLOGY_H_
