// Judges the MQTT in a sequence of trace events, wherever they come from. It picks out the streams
// of the nodes that it is given, and tells an MqttMonitor what happens on them. MqttJudge
// (mqtt_judge.h) connects it to a Sim.

#ifndef DEJANET_SCENARIOS_MQTT_TRACE_JUDGE_H_
#define DEJANET_SCENARIOS_MQTT_TRACE_JUDGE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/sim/console/line.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

inline constexpr uint16_t kMqttPort = 1883;

class MqttTraceJudge {
 public:
  // What the events do not say, and where findings go.
  class Environment : public Verdicts {
   public:
    // The node's own monotonic clock: now, and once `ahead` of true time has passed.
    virtual Time ClockOf(NodeIndex node) = 0;
    virtual Time ClockAfter(NodeIndex node, Duration ahead) = 0;
    // If not, its sockets close because it has crashed.
    virtual bool IsUp(NodeIndex node) = 0;
    // One of the node's connections cannot be read.
    virtual void NotJudged(NodeIndex node, std::string_view note) = 0;
    // `cause` follows "because".
    virtual void RejectReport(NodeIndex /*node*/, const Line& /*report*/,
                              std::string_view /*cause*/) {}

   protected:
    ~Environment() = default;
  };

  // For a judge whose parties are not the nodes themselves. It passes all on to `outer`.
  class Renumbering : public Environment {
   public:
    explicit Renumbering(Environment& outer) : outer_(&outer) { set_occasions(outer.occasions()); }

    Time ClockOf(NodeIndex party) override { return outer_->ClockOf(NodeOf(party)); }
    Time ClockAfter(NodeIndex party, Duration ahead) override {
      return outer_->ClockAfter(NodeOf(party), ahead);
    }
    bool IsUp(NodeIndex party) override { return outer_->IsUp(NodeOf(party)); }
    void NotJudged(NodeIndex party, std::string_view note) override {
      outer_->NotJudged(NodeOf(party), note);
    }
    void Broken(const Rule& rule, std::string detail) override {
      outer_->Broken(rule, std::move(detail));
    }
    void Blame(const Rule& rule, std::string_view party, std::string_view deed) override {
      outer_->Blame(rule, party, deed);
    }
    void Charge(const Breach& breach) override { outer_->Charge(breach); }
    void Advise(const Rule& rule, std::string_view party, std::string_view deed) override {
      outer_->Advise(rule, party, deed);
    }
    void Doubt(std::string_view party, std::string_view what) override {
      outer_->Doubt(party, what);
    }

   protected:
    ~Renumbering() = default;
    virtual NodeIndex NodeOf(NodeIndex party) const = 0;

   private:
    Environment* outer_;
  };

  // `environment` must outlive the judge.
  explicit MqttTraceJudge(Environment& environment) : environment_(&environment) {}

  // Call these before the node's first MQTT connection opens, and again to change its promise.
  // Connections on other ports are not judged.
  void AddBroker(NodeIndex node, std::string_view name, const BrokerPromise& promise,
                 const std::vector<uint16_t>& ports = {kMqttPort});
  void AddClient(NodeIndex node, std::string_view name, const ClientPromise& promise,
                 uint16_t port = kMqttPort);

  void OnEvent(const TraceEvent& event);
  // The kRead or kWrite breaks the rules of WebSocket. `cause` is a literal.
  void OnFaultyFrame(const TraceEvent& event, const char* cause);
  // Whether these are the first bytes that a judged client writes, at an end with no tap.
  bool OpensUntappedClient(const TraceEvent& event) const;
  // Bytes of the event's end have gone unseen, so nothing but its close is judged from now on.
  void LoseSight(const TraceEvent& event);
  // The end's greetings were made up, and it may have had exchanges under way.
  void MissedStart(const TraceEvent& event);
  // The client has no connection, and its number may go to another.
  void RemoveClient(NodeIndex node);
  // The end's bytes cannot be read.
  void GiveUpOn(const TraceEvent& event, std::string_view transport);
  // Every fault has healed and the work has ended. Judges what the node should have done by now.
  void Settled(NodeIndex node);
  // In its place, if the run ends with work under way.
  void CutOff(NodeIndex node);

  // For what the events do not show: monitor().MessageDelivered(At(node, clock), message).
  MqttMonitor& monitor() { return monitor_; }
  Moment At(NodeIndex node, Time clock) {
    return {node, clock, any_unreadable_ ? VerdictsOn(node) : *environment_};
  }
  // The number by which the monitor knows the listeners on `port`.
  uint32_t ListenerOf(NodeIndex broker, uint16_t port) const;
  bool IsBrokerOn(NodeIndex node, uint16_t port) const { return Speaks(node, Role::kBroker, port); }
  bool IsBroker(NodeIndex node) const {
    return Judges(node) && parties_[node].role == Role::kBroker;
  }
  // Whether the end that a kConnect or a kAccept opens is judged.
  bool JudgesEnd(const TraceEvent& opening) const {
    return Speaks(opening.node, opening.initiator ? Role::kClient : Role::kBroker,
                  static_cast<uint16_t>(opening.value));
  }

 private:
  friend class MqttJudge;  // Prefetches, and asks which ends are tapped.

  enum class Role : uint8_t { kNone, kBroker, kClient };
  struct Party {
    Role role = Role::kNone;
    std::vector<uint16_t> ports;  // Only grows, so that listeners keep their numbers.
    bool unreadable = false;      // A client that has used a connection which could not be read.
    bool lost_input = false;      // Its UART has overrun since it last closed a connection.
  };
  // One end of a stream.
  struct End {
    // kConnecting -> kOpen -> kBroken -> kFinished -> kUnjudged, where any may be skipped.
    enum class Stage : uint8_t {
      kUnjudged,    // Closed, or not MQTT of a judged node.
      kConnecting,  // A client's.
      kOpen,
      kBroken,    // The node has met the stream's end or an error.
      kFinished,  // The node has ended its own stream.
    };
    // How much of the client's first packet has passed. Its first bytes may show TLS or WebSocket,
    // and the whole of it the version of MQTT.
    enum class FirstPacket : uint8_t { kAwaited, kBegun, kPast };

    Stage stage = Stage::kUnjudged;
    FirstPacket first_packet = FirstPacket::kAwaited;
    uint16_t port = 0;
    bool tapped = false;       // Its MQTT comes as plaintext events.
    bool blocked = false;      // If tapped: the socket has left part of a record or frame unsent.
    bool unreachable = false;  // Its connect has failed.

    bool carries_bytes() const { return stage == Stage::kOpen || stage == Stage::kBroken; }
  };

  void Prefetch(NodeIndex node, uint32_t socket, int hops) const;
  void AddParty(NodeIndex node, Role role, const std::vector<uint16_t>& ports);
  bool Judges(NodeIndex node) const;
  bool IsClient(NodeIndex node) const {
    return Judges(node) && parties_[node].role == Role::kClient;
  }
  bool Speaks(NodeIndex node, Role role, uint16_t port) const;
  Verdicts& VerdictsOn(NodeIndex node);
  Moment At(NodeIndex node) { return At(node, environment_->ClockOf(node)); }
  void OnReport(const TraceEvent& event);
  void OnCommand(const TraceEvent& event);
  void OnBytes(const TraceEvent& event);
  void OnFirstBytes(const TraceEvent& event, End& end);
  void PassBytes(const TraceEvent& event);
  void NoteOpening(const TraceEvent& event, End& end);
  void OnTappedWrite(const TraceEvent& event, End& end);
  void OnTapEvent(const TraceEvent& event);
  void OnSocketEvent(const TraceEvent& event);
  void OnBroken(const TraceEvent& event, End& end);
  void OnLostSight(const TraceEvent& event, End& end);
  void OnEnding(const TraceEvent& event, End& end);
  void OnNodeEvent(const TraceEvent& event);

  Environment* environment_;
  MqttMonitor monitor_;
  std::vector<Party> parties_;  // By node.
  std::vector<End> ends_;       // By socket.
  bool any_unreadable_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_TRACE_JUDGE_H_
