// The script's schedule, its faults and the judge are the swarm's own. What they act on is real:
//
//   client on the Linux port -loopback- its node -link- the broker's node -loopback- broker process
//
// The two nodes and the link between them are the relay.

#include "dejanet/scenarios/confirm/confirm.h"

#include <algorithm>
#include <variant>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/confirm/broker_process.h"
#include "dejanet/scenarios/confirm/broker_relay.h"
#include "dejanet/scenarios/confirm/linux_client.h"
#include "dejanet/scenarios/confirm/stage.h"
#include "dejanet/scenarios/swarm/play.h"

namespace dejanet::confirm {
namespace {

using Strike = swarm::Strike;

constexpr Duration kLeastSlack = std::chrono::seconds(1);
// The relay takes all that the broker writes, or it could not tell when that was written.
constexpr uint32_t kRelayBuffer = Buffer::kMaxSize;

// Each gives what cannot be done for real, or else nothing.

std::string_view ObstacleIn(const swarm::ConnectOptions& options) {
  return options.port != swarm::kFirstPort ? "needs a second listener" : "";
}

std::string_view ObstacleIn(const swarm::Step& step) {
  if (std::holds_alternative<swarm::Update>(step.action)) {
    return "changes the settings of a running broker";
  }
  const auto* connect = std::get_if<swarm::Connect>(&step.action);
  if (connect != nullptr && connect->options) return ObstacleIn(*connect->options);
  const auto* strike = std::get_if<Strike>(&step.action);
  if (strike == nullptr) return "";
  if (strike->fault == Fault::kClockStep || strike->fault == Fault::kWallClockStep) {
    return "steps a clock";
  }
  if (strike->fault == Fault::kDiskFull || strike->moment == Strike::Moment::kInsideDiskWrite) {
    return "needs a disk that fails";
  }
  if (strike->moment == Strike::Moment::kInsideWrite && step.who == swarm::kBroker) {
    return "strikes inside one of the broker's writes";
  }
  return "";
}

absl::Status CheckPlayable(const swarm::Script& script) {
  const swarm::Setup& setup = script.setup;
  const auto refuse = [](std::string subject, std::string_view obstacle) {
    return absl::FailedPreconditionError(subject.append(" ").append(obstacle));
  };
  if (setup.greeting) return refuse("its broker", "is scripted");
  if (setup.transport != MqttTransport::kTcp) return refuse("it", "uses TLS or WebSocket");
  mqtt::BrokerSettings settings;
  if (absl::Status status = Apply(setup.broker_settings, settings); !status.ok()) return status;
  for (size_t i = 0; i < script.steps.size(); ++i) {
    const swarm::Step& step = script.steps[i];
    const std::string name = absl::StrCat("step ", i + 1);
    if (const std::string_view obstacle = ObstacleIn(step); !obstacle.empty()) {
      return refuse(name, obstacle);
    }
    if (step.who == swarm::kBroker) {
      const bool fits = std::holds_alternative<Strike>(step.action) ||
                        std::holds_alternative<swarm::Wait>(step.action) ||
                        std::holds_alternative<swarm::Restart>(step.action);
      if (!fits) return refuse(name, "needs a scripted broker");
      continue;
    }
    if (step.who >= setup.clients.size()) return refuse(name, "is for a client that is not there");
    const swarm::ClientSetup& client = setup.clients[step.who];
    const std::string_view obstacle =
        client.drift_ppm != 0 ? "has a clock that drifts" : ObstacleIn(client.options);
    if (!obstacle.empty()) return refuse(client.name, obstacle);
  }
  return absl::OkStatus();
}

// Answers the draws of the relay's link, and of strikes.
class RelayChoices final : public ChoiceSource {
 public:
  explicit RelayChoices(const PlayOptions& options)
      : recorded_(options.recorded), numbers_(&options.step_numbers) {}

  uint64_t Answer(const Question& question) override {
    if (question.purpose.hash() == InfoOf(Fault::kShortWrite).name.hash()) {
      if (question.owner.hash() == kBrokerName.hash()) return 0;  // Its writes are already made.
      // With no noise, a strike is waiting for a packet to be half written.
      if (recorded_ == nullptr) return (question.max + 1) / 2;
    }
    return recorded_ != nullptr ? recorded_->Answer(question) : 0;
  }

  bool Takes(const Step& step) override {
    return numbers_->empty() || step.ordinal > numbers_->back() ||
           std::ranges::binary_search(*numbers_, step.ordinal);
  }

 private:
  ChoiceSource* recorded_;
  const std::vector<uint64_t>* numbers_;
};

absl::StatusOr<Outcome> Play(swarm::Script script, const RealBroker& broker,
                             const PlayOptions& options) {
  if (absl::Status status = CheckPlayable(script); !status.ok()) return status;
  script.setup.link.buffer = kRelayBuffer;
  BrokerPromise promise = broker.promise;
  promise.slack = std::max(promise.slack, kLeastSlack);
  BrokerProcess process;
  if (absl::Status status = process.Prepare(broker.program); !status.ok()) return status;

  Stage stage;
  const Node* broker_node = nullptr;
  const BrokerAdapter relayed{
      .kind = "a real process",
      .capabilities = {.stops = true, .takes_settings = true},
      .promise = promise,
      .make = [&](const BrokerAdapter::Arguments& arguments) -> BrokerSubject& {
        Sim& sim = arguments.testbed.sim();
        auto& relay = sim.Make<BrokerRelay>(sim, stage, arguments.testbed.judge(), process,
                                            arguments.promise);
        broker_node = &relay.node();
        return relay;
      }};
  const auto make_client = [&](Node& node, const swarm::ClientSetup& setup) {
    return MakeLinuxClient(stage, node, *broker_node, setup, process.folder());
  };
  const auto play = [&](Sim& sim) {
    stage.Open(sim);
    sim.set_settle_limit(options.settle_limit);
    for (const std::string& rule : options.waived) sim.Waive(rule);
    swarm::Play(sim, script, {.broker = relayed, .grace = options.grace}, make_client);
  };
  RelayChoices choices(options);
  const RunResult result = RunOnce(play, choices, options.observer);

  if (!stage.status().ok()) return stage.status();
  if (result.violation && stage.longest_blind_spell() > promise.slack / 2) {
    return absl::UnavailableError(absl::StrCat(
        "the machine was too busy to time the broker: ", DurationText(stage.longest_blind_spell()),
        " went unobserved, and its slack is ", DurationText(promise.slack)));
  }
  return Outcome{result.violation};
}

}  // namespace

absl::StatusOr<Outcome> PlayOnLinux(const swarm::Script& script, const RealBroker& broker,
                                    const PlayOptions& options) {
  absl::StatusOr<Outcome> outcome = Play(script, broker, options);
  if (outcome.ok()) return outcome;
  return absl::Status(outcome.status().code(),
                      absl::StrCat("cannot be confirmed: ", outcome.status().message()));
}

}  // namespace dejanet::confirm
