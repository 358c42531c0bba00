// The broker's end of the relay: a node whose reads and writes are those of a real process, and so
// are judged as its own. It hands over one packet at a time, and then waits until the broker is at
// rest and has been heard out. That leaves no doubt about the order in which it read.

#ifndef DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_
#define DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_

#include <cstdint>
#include <list>
#include <optional>
#include <string>

#include "dejanet/core/posix/descriptor.h"
#include "dejanet/scenarios/confirm/broker_process.h"
#include "dejanet/scenarios/confirm/stage.h"
#include "dejanet/scenarios/mqtt_framer.h"
#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::confirm {

inline constexpr Name kBrokerName = "broker";

class BrokerRelay final : public BrokerSubject, private RealPart, private TraceObserver {
 public:
  BrokerRelay(Sim& sim, Stage& stage, MqttJudge& judge, BrokerProcess& process,
              const BrokerPromise& promise);
  ~BrokerRelay() override { stage_->Remove(*this); }

  Node& node() const override { return *node_; }
  bool started() const override { return wanted_; }
  void Stop() override;
  void Start() override { wanted_ = true; }
  void Update(const mqtt::BrokerSettings& settings) override;
  // There is work until the broker serves, and all but pings have been quiet for its slack.
  uint64_t Backlog() const override;

 private:
  struct Link {
    Socket socket;    // The node's, from the client.
    Descriptor real;  // To the broker.
    MqttFramer framer;
    bool client_ended = false;
    std::string heard;  // From the broker, and not yet passed on.
    MqttFramer heard_framer;
    bool broker_ended = false;
  };

  void Pump() override;
  void OnTrace(Time now, const TraceEvent& event) override;

  void Boot(Node& node);
  void Launch();
  void BeginStopping();
  void StopListening();
  void AcceptAll();
  bool HandOver(Link& link);
  void Send(const Link& link, std::string_view bytes);
  void HearOut();
  bool AwaitSilence();
  void PassOn(Link& link);
  void KeepTime();
  bool serving() const { return listener_ && !stopping_; }
  bool over() const { return sim_->violation().has_value(); }

  Sim* sim_;
  Stage* stage_;
  MqttJudge* judge_;
  BrokerProcess* process_;
  BrokerPromise promise_;
  Node* node_ = nullptr;
  std::optional<Socket> listener_;  // For as long as the broker's own may be open.
  std::list<Link> links_;
  bool wanted_ = true;
  bool stop_due_ = false;
  bool stopping_ = false;
  bool paused_ = false;
  Duration lateness_{};            // What has been added to the node's clock.
  std::optional<Time> last_look_;  // On the real clock.
  Time busy_until_;
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_
