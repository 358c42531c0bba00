// Holds simulated nodes to the MQTT standard and to their promises. It reads the trace, so it
// judges whatever runs on a node. A Fleet has one: see Fleet::judge(). Inside TLS or WebSocket it
// needs a tap (tap.h). It reports a connection without one, or in MQTT 3.1, as not judged.
//
//   Node& node = sim.AddNode("my-broker", BootMyBroker);
//   fleet.judge().AddBroker(node, {.window = {.max_queued_messages = 100}}, /*ports=*/{1883});

#ifndef DEJANET_SCENARIOS_MQTT_JUDGE_H_
#define DEJANET_SCENARIOS_MQTT_JUDGE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/monitors/mqtt_monitor.h"
#include "sim/sim.h"

namespace dejanet {

inline constexpr uint16_t kMqttPort = 1883;

// Make it with sim.Make<MqttJudge>(sim). A broken rule fails the run.
class MqttJudge final : private TraceObserver, private Verdicts {
 public:
  explicit MqttJudge(Sim& sim);

  // Call these before the node's first MQTT connection opens, and again to change its promise.
  // Connections on other ports are not judged.
  void AddBroker(Node& node, const BrokerPromise& promise,
                 const std::vector<uint16_t>& ports = {kMqttPort});
  void AddClient(Node& node, const ClientPromise& promise, uint16_t port = kMqttPort);

  // For what the wire does not show: monitor().MessageDelivered(At(node), message).
  MqttMonitor& monitor() { return monitor_; }
  Moment At(Node& node) {
    return {node.index(), node.Now(), any_unreadable_ ? VerdictsOn(node.index()) : *this};
  }
  // The number by which the monitor knows the listeners on `port`.
  uint32_t ListenerOf(const Node& broker, uint16_t port) const;

 private:
  enum class Role : uint8_t { kNone, kBroker, kClient };
  struct Party {
    Node* node = nullptr;
    Role role = Role::kNone;
    std::vector<uint16_t> ports;  // Only grows, so that listeners keep their numbers.
    bool unreadable = false;      // A client that has used a connection which could not be read.
    bool lost_input = false;      // Its UART has overrun since it last closed a connection.
  };
  struct End {
    enum class Stage : uint8_t { kUnjudged, kConnecting, kFinished, kOpen, kBroken };
    Stage stage = Stage::kUnjudged;
    uint16_t port = 0;
    bool tapped = false;
    bool blocked = false;           // If tapped: the socket has left some of the wrapping unsent.
    bool unreachable = false;       // Its connect has failed.
    bool first_bytes_seen = false;  // If not.
    bool opened = false;            // The client's first packet is past.
  };

  void Enrol(Node& node, Role role, const std::vector<uint16_t>& ports);
  Party* Find(NodeIndex node);
  bool Speaks(NodeIndex node, Role role, uint16_t port);
  Verdicts& VerdictsOn(NodeIndex node);
  Moment At(NodeIndex node) { return At(sim_->node(node)); }
  void Prefetch(const TraceEvent& event, int hops) const override;
  void OnTrace(Time now, const TraceEvent& event) override;
  void OnBytes(const TraceEvent& event);
  void OnOpeningBytes(const TraceEvent& event, End& end);
  void Pass(const TraceEvent& event);
  void NoteOpening(const TraceEvent& event, End& end);
  void OnWrappedWrite(const TraceEvent& event, End& end);
  void OnTapEvent(const TraceEvent& event);
  void GiveUpOn(const TraceEvent& event, std::string_view wrapping);
  void OnSocketEvent(const TraceEvent& event);
  void OnEnding(const TraceEvent& event, End& end);
  void OnNodeEvent(const TraceEvent& event);
  void JudgeSettled();
  void Broken(const Rule& rule, std::string detail) override;

  Sim* sim_;
  MqttMonitor monitor_;
  std::vector<Party> parties_;  // By node.
  std::vector<End> ends_;       // By socket.
  bool any_unreadable_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_JUDGE_H_
