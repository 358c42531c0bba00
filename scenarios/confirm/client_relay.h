// A real client, as the subject of a run. It connects to a loopback port, and its node passes each
// connection on to the run's simulated broker. Its commands and reports are those of a guest.

#ifndef DEJANET_SCENARIOS_CONFIRM_CLIENT_RELAY_H_
#define DEJANET_SCENARIOS_CONFIRM_CLIENT_RELAY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "dejanet/scenarios/confirm/process.h"
#include "dejanet/scenarios/confirm/relay.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet::confirm {

class ClientRelay final : public ClientSubject, private Relay, private TraceObserver {
 public:
  // The process must be listened for.
  ClientRelay(const ClientAdapter::Arguments& arguments, Stage& stage, Process& process,
              std::optional<Duration> restart_after);

  Node& node() const override { return own_node(); }
  bool started() const override { return started_; }
  void Start() override;
  void Stop() override { stage().GiveUp(absl::FailedPreconditionError("a step stops the client")); }
  void Signal(int signal) override { process_->Signal(signal); }

 private:
  bool serving() const override { return process().running(); }
  void TakeTurn() override;
  void OnRest() override;
  void OnHeardOut() override;
  void OnTrace(Time now, const TraceEvent& event) override;

  Process& process() const { return *process_; }
  void Launch();
  void TypeCommands();

  MqttJudge* judge_;
  Process* process_;
  std::string host_;
  uint16_t port_;
  std::optional<Duration> restart_after_;
  bool started_;
  std::optional<Time> start_at_;
  std::optional<std::string> untyped_;  // What is left of a command that it has yet to take.
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_CLIENT_RELAY_H_
