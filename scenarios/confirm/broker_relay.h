// A real broker, as the subject of a run.

#ifndef DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_
#define DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_

#include <cstdint>
#include <optional>

#include "dejanet/scenarios/confirm/process.h"
#include "dejanet/scenarios/confirm/relay.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet::confirm {

class BrokerRelay final : public BrokerSubject, private Relay, private TraceObserver {
 public:
  // Only its first listener is relayed.
  BrokerRelay(const BrokerAdapter::Arguments& arguments, Stage& stage, Process& process);

  Node& node() const override { return own_node(); }
  bool started() const override { return wanted_; }
  void Stop() override;
  void Start() override { wanted_ = true; }
  void Signal(int signal) override { process_->Signal(signal); }
  void Update(const mqtt::BrokerSettings& settings) override;
  // There is work until the broker serves, and all but pings have been quiet for its slack.
  uint64_t Backlog() const override;

 private:
  bool serving() const override { return listener_ && !stopping_; }
  void TakeTurn() override;
  void OnRest() override;
  void OnTrace(Time now, const TraceEvent& event) override;

  Process& process() const { return *process_; }
  void Boot(Node& node);
  void Launch();
  void BeginStopping();
  void StopListening();
  void AcceptAll();

  MqttJudge* judge_;
  Process* process_;
  BrokerPromise promise_;
  uint16_t port_;
  std::optional<Socket> listener_;  // For as long as the broker's own may be open.
  bool wanted_ = true;
  bool stop_due_ = false;
  bool stopping_ = false;
  Time busy_until_;
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_BROKER_RELAY_H_
