// The script's schedule, its faults and the judge are the swarm's own. What they act on is real:
//
//   client on the Linux port -loopback- its node -link- the broker's node -loopback- broker process
//
// The two nodes and the link between them are the relay. For a client's finding, only it is real:
//
//   client process -loopback- its node -link- the simulated broker

#include "dejanet/scenarios/confirm/confirm.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/confirm/broker_relay.h"
#include "dejanet/scenarios/confirm/client_relay.h"
#include "dejanet/scenarios/confirm/linux_client.h"
#include "dejanet/scenarios/confirm/process.h"
#include "dejanet/scenarios/confirm/stage.h"
#include "dejanet/scenarios/swarm/play.h"

namespace dejanet::confirm {
namespace {

using Strike = swarm::Strike;

bool StepsAClock(const Strike& strike) {
  return strike.fault == Fault::kClockStep || strike.fault == Fault::kWallClockStep;
}

// Each gives what cannot be done for real, or else nothing.

std::string_view ObstacleIn(const swarm::ConnectOptions& options) {
  return options.port != swarm::kFirstPort ? "needs a second listener" : "";
}

// `is_real` if it is for a client that is a process.
std::string_view ObstacleIn(const swarm::Step& step, bool is_real) {
  if (std::holds_alternative<swarm::Update>(step.action)) {
    return "changes the settings of a running broker";
  }
  const auto* connect = std::get_if<swarm::Connect>(&step.action);
  if (connect != nullptr && connect->options) return ObstacleIn(*connect->options);
  const auto* strike = std::get_if<Strike>(&step.action);
  if (strike == nullptr) return "";
  if (StepsAClock(*strike)) return "steps a clock";
  if (strike->fault == Fault::kDiskFull || strike->moment == Strike::Moment::kInsideDiskWrite) {
    return "needs a disk that fails";
  }
  return strike->moment == Strike::Moment::kInsideWrite && is_real
             ? "strikes inside one of the client's writes"
             : "";
}

absl::Status Refusal(std::string subject, std::string_view obstacle) {
  return absl::FailedPreconditionError(subject.append(" ").append(obstacle));
}

absl::Status CheckPlayableByClient(const swarm::Script& script) {
  constexpr uint32_t kClient = 0;
  if (script.setup.transport != MqttTransport::kTcp) return Refusal("it", "uses TLS or WebSocket");
  for (size_t i = 0; i < script.steps.size(); ++i) {
    if (script.steps[i].who != kClient) continue;
    const std::string_view obstacle = ObstacleIn(script.steps[i], /*is_real=*/true);
    if (!obstacle.empty()) return Refusal(absl::StrCat("step ", i + 1), obstacle);
  }
  return absl::OkStatus();
}

// Whether there were any.
bool LeaveOutClockFaults(swarm::Script& script) {
  bool any = false;
  for (swarm::ClientSetup& client : script.setup.clients)
    any |= std::exchange(client.drift_ppm, 0) != 0;
  for (swarm::Step& step : script.steps) {
    const auto* strike = std::get_if<Strike>(&step.action);
    if (strike == nullptr || !StepsAClock(*strike)) continue;
    step.action = swarm::Wait{step.pause};
    any = true;
  }
  return any;
}

absl::Status CheckPlayable(const swarm::Script& script) {
  const swarm::Setup& setup = script.setup;
  if (setup.greeting) return Refusal("its broker", "is scripted");
  if (setup.transport != MqttTransport::kTcp) return Refusal("it", "uses TLS or WebSocket");
  mqtt::BrokerSettings settings;
  if (absl::Status status = Apply(setup.broker_settings, settings); !status.ok()) return status;
  for (size_t i = 0; i < script.steps.size(); ++i) {
    const swarm::Step& step = script.steps[i];
    const std::string name = absl::StrCat("step ", i + 1);
    if (const std::string_view obstacle = ObstacleIn(step, /*is_real=*/false); !obstacle.empty()) {
      return Refusal(name, obstacle);
    }
    if (step.who == swarm::kBroker) {
      const bool fits = std::holds_alternative<Strike>(step.action) ||
                        std::holds_alternative<swarm::Wait>(step.action) ||
                        std::holds_alternative<swarm::Restart>(step.action);
      if (!fits) return Refusal(name, "needs a scripted broker");
      continue;
    }
    if (step.who >= setup.clients.size()) return Refusal(name, "is for a client that is not there");
    const swarm::ClientSetup& client = setup.clients[step.who];
    const std::string_view obstacle =
        client.drift_ppm != 0 ? "has a clock that drifts" : ObstacleIn(client.options);
    if (!obstacle.empty()) return Refusal(client.name, obstacle);
  }
  return absl::OkStatus();
}

// Answers as in the recorded run, if there is one, except that the process's writes are already
// made.
class RelayChoices final : public ChoiceSource {
 public:
  // A script has only the steps that were taken, and `step_numbers` says which those were.
  RelayChoices(ChoiceSource* recorded, const Name& process,
               const std::vector<uint64_t>* step_numbers = nullptr)
      : recorded_(recorded), process_(process.hash()), numbers_(step_numbers) {}

  uint64_t Answer(const Question& question) override {
    if (question.purpose.hash() == InfoOf(Fault::kShortWrite).name.hash()) {
      if (question.owner.hash() == process_) return 0;
      // With no noise, a strike is waiting for a packet to be half written.
      if (recorded_ == nullptr) return (question.max + 1) / 2;
    }
    return recorded_ != nullptr ? recorded_->Answer(question) : 0;
  }

  bool Takes(const Step& step) override {
    if (numbers_ == nullptr) return recorded_ == nullptr || recorded_->Takes(step);
    return numbers_->empty() || step.ordinal > numbers_->back() ||
           std::ranges::binary_search(*numbers_, step.ordinal);
  }

  bool PassesOver(std::string_view finding) override {
    return recorded_ != nullptr && recorded_->PassesOver(finding);
  }

 private:
  ChoiceSource* recorded_;
  uint64_t process_;
  const std::vector<uint64_t>* numbers_;
};

// Ends the play at a fault that the process would not feel.
class FaultWatch final : private TraceObserver {
 public:
  FaultWatch(Sim& sim, Stage& stage, std::string name)
      : sim_(&sim), stage_(&stage), name_(std::move(name)) {
    sim.trace().Watch(*this);
  }

 private:
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    using enum Fault;
    if (event.kind != TraceEvent::Kind::kFault || sim_->node(event.node).name() != name_) return;
    const auto fault = static_cast<Fault>(event.value);
    if (fault != kClockStep && fault != kWallClockStep && fault != kDrift && fault != kDiskFull)
      return;
    stage_->GiveUp(Refusal(name_, "suffers a " + std::string(InfoOf(fault).name.text())));
  }

  Sim* sim_;
  Stage* stage_;
  std::string name_;
};

// The bytes and their order decide these, however late they were seen.
bool NeedsNoClock(const std::string& rule) {
  static constexpr auto kRules = std::to_array<std::string_view>({"acknowledgement-invented",
                                                                  "acknowledgement-mismatch",
                                                                  "acknowledgement-reordered",
                                                                  "assigned-id-wrong",
                                                                  "auth-wrong",
                                                                  "dollar-topic-matched",
                                                                  "dup-missing",
                                                                  "dup-on-first-send",
                                                                  "handshake-order",
                                                                  "malformed-packet",
                                                                  "message-reordered",
                                                                  "no-local-ignored",
                                                                  "packet-after-disconnect",
                                                                  "packet-too-large",
                                                                  "properties-altered",
                                                                  "publish-after-pubrel",
                                                                  "qos-wrong",
                                                                  "resend-reordered",
                                                                  "resend-while-connected",
                                                                  "retain-flag-wrong",
                                                                  "session-invented",
                                                                  "suback-mismatch",
                                                                  "subscription-id-wrong",
                                                                  "window-overrun"});
  return std::ranges::count(kRules, rule) > 0;
}

absl::StatusOr<Outcome> Perform(Stage& stage, const Process& process, Duration slack,
                                const std::function<void(Sim&)>& scenario, ChoiceSource& choices,
                                const PlayOptions& options) {
  const auto play = [&](Sim& sim) {
    stage.Open(sim);
    if (options.time_limit != kForever) {
      sim.InBackground(options.time_limit, [&] { stage.GiveUp(absl::DeadlineExceededError("")); });
    }
    for (const std::string& rule : options.waived) sim.Waive(rule);
    scenario(sim);
  };
  const RunResult result = RunOnce(play, choices, options.observer);
  if (absl::IsDeadlineExceeded(stage.status())) return Outcome();
  if (!stage.status().ok()) return stage.status();
  if (result.violation && !NeedsNoClock(result.violation->rule) &&
      stage.longest_blind_spell() > slack / 2) {
    return absl::UnavailableError(
        absl::StrCat("the machine was too busy to time the ", process.role(), ": ",
                     DurationText(stage.longest_blind_spell()),
                     " went unobserved, and its slack is ", DurationText(slack)));
  }
  return Outcome{result.violation};
}

absl::StatusOr<Outcome> Play(const std::string& name, const ScenarioAround<ClientAdapter>& scenario,
                             const RealClient& client, const PlayOptions& options) {
  Process process("client");
  if (absl::Status status = process.Prepare(client.program); !status.ok()) return status;
  if (absl::Status status = process.UnbufferOutput(); !status.ok()) return status;
  if (absl::Status status = process.Listen(); !status.ok()) return status;

  Stage stage(options.together);
  ClientAdapter relayed = {
      .kind = "a real process",
      .promise = client.promise,
      .make = [&](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
        return arguments.testbed.sim().Make<ClientRelay>(arguments, stage, process,
                                                         client.restart_after);
      }};
  relayed.promise.reports_application_events = false;
  const Duration slack = relayed.promise.slack = std::max(client.promise.slack, kLeastSlack);
  RelayChoices choices(options.recorded, Name(name));
  const auto play = [&](Sim& sim) {
    sim.Make<FaultWatch>(sim, stage, name);
    scenario(sim, relayed);
  };
  return Perform(stage, process, slack, play, choices, options);
}

BrokerAdapter Relayed(const RealBroker& broker, Stage& stage, Process& process) {
  BrokerPromise promise = broker.promise;
  promise.slack = std::max(promise.slack, kLeastSlack);
  return {.kind = "a real process",
          .capabilities = {.stops = true, .takes_signals = true, .takes_settings = true},
          .promise = promise,
          .make = [&](const BrokerAdapter::Arguments& arguments) -> BrokerSubject& {
            return arguments.testbed.sim().Make<BrokerRelay>(arguments, stage, process);
          }};
}

absl::StatusOr<Outcome> Play(const std::string& name, const ScenarioAround<BrokerAdapter>& scenario,
                             const RealBroker& broker, const PlayOptions& options) {
  Process process("broker");
  if (absl::Status status = process.Prepare(broker.program, broker.usual_port); !status.ok())
    return status;
  Stage stage(options.together);
  const BrokerAdapter relayed = Relayed(broker, stage, process);
  RelayChoices choices(options.recorded, Name(name));
  const auto play = [&](Sim& sim) {
    sim.Make<FaultWatch>(sim, stage, name);
    scenario(sim, relayed);
  };
  return Perform(stage, process, relayed.promise.slack, play, choices, options);
}

absl::StatusOr<Outcome> Explained(absl::StatusOr<Outcome> outcome) {
  if (outcome.ok()) return outcome;
  return absl::Status(outcome.status().code(),
                      absl::StrCat("cannot be confirmed: ", outcome.status().message()));
}

absl::StatusOr<Outcome> Play(swarm::Script script, const RealBroker& broker,
                             const PlayOptions& options) {
  if (absl::Status status = CheckPlayable(script); !status.ok()) {
    // A run that was not fully shrunk may have clock faults that its finding does not need.
    if (!LeaveOutClockFaults(script)) return status;
    const absl::StatusOr<Outcome> outcome = Play(std::move(script), broker, options);
    return outcome.ok() && !outcome->violation ? status : outcome;
  }
  script.setup.link.buffer = kRelayBuffer;
  // The relay sees the broker's write only once it is whole.
  for (swarm::Step& step : script.steps) {
    auto* strike = std::get_if<Strike>(&step.action);
    if (strike == nullptr || step.who != swarm::kBroker) continue;
    if (strike->moment == Strike::Moment::kInsideWrite)
      strike->moment = Strike::Moment::kAfterWriting;
  }
  Process process("broker");
  if (absl::Status status = process.Prepare(broker.program, broker.usual_port); !status.ok())
    return status;

  Stage stage(options.together);
  const swarm::Options search{.broker = Relayed(broker, stage, process),
                              .broker_name = broker.name,
                              .grace = options.grace};
  const auto make_client = [&](Node& node, const swarm::ClientSetup& setup) {
    return MakeLinuxClient(stage, node, node.sim().node(0), setup, process.folder());
  };
  const auto play = [&](Sim& sim) {
    sim.set_settle_limit(options.settle_limit);
    swarm::Play(sim, script, search, make_client);
  };
  RelayChoices choices(options.recorded, Name(broker.name), &options.step_numbers);
  return Perform(stage, process, search.broker.promise.slack, play, choices, options);
}

}  // namespace

absl::StatusOr<Outcome> PlayOnLinux(const swarm::Script& script, const RealBroker& broker,
                                    const PlayOptions& options) {
  return Explained(Play(script, broker, options));
}

absl::StatusOr<Outcome> PlayOnLinux(const swarm::Script& script, swarm::Options search,
                                    const RealClient& client, const PlayOptions& options) {
  if (absl::Status status = CheckPlayableByClient(script); !status.ok()) return Explained(status);
  const auto scenario = [&](Sim& sim, const ClientAdapter& real) {
    search.client = real;
    swarm::Run(sim, search);
  };
  return PlayOnLinux(search.client_name, scenario, client, options);
}

absl::StatusOr<Outcome> PlayOnLinux(const std::string& name,
                                    const ScenarioAround<ClientAdapter>& scenario,
                                    const RealClient& client, const PlayOptions& options) {
  return Explained(Play(name, scenario, client, options));
}

absl::StatusOr<Outcome> PlayOnLinux(const ScenarioAround<BrokerAdapter>& scenario,
                                    const RealBroker& broker, const PlayOptions& options) {
  return Explained(Play(broker.name, scenario, broker, options));
}

}  // namespace dejanet::confirm
