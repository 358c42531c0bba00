// Plays a swarm's run for real: the broker or the client under test is an ordinary process, and
// the steps take real time. docs/confirming.md describes it.
//
//   Timeline timeline;
//   absl::StatusOr<Outcome> outcome =
//       PlayOnLinux(script, {.program = MyBrokerOn}, {.observer = &timeline});
//   if (outcome.ok() && outcome->violation) ...
//
// It forks, so the process must have no other threads.

#ifndef DEJANET_SCENARIOS_CONFIRM_CONFIRM_H_
#define DEJANET_SCENARIOS_CONFIRM_CONFIRM_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/scenarios/swarm/swarm.h"
#include "dejanet/sim/drivers/run.h"
#include "dejanet/sim/guest/program.h"
#include "dejanet/sim/violation.h"

namespace dejanet::confirm {

struct RealBroker {
  // Given the free port on 127.0.0.1 where it must listen, with SO_REUSEADDR or SO_REUSEPORT.
  std::function<guest::Program(uint16_t port)> program;
  BrokerPromise promise;  // Its slack counts as a second at least.
  std::string name = "broker";
  // Where it listens after IsolateNetwork(), whether or not it can be told a port.
  uint16_t usual_port = kMqttPort;
};

struct RealClient {
  // Given the port on 127.0.0.1 to connect to. A `connect` command brings that too.
  std::function<guest::Program(uint16_t port)> program;
  ClientPromise promise;  // Its slack counts as a second at least.
  std::optional<Duration> restart_after;
};

struct PlayOptions {
  RunObserver* observer = nullptr;  // Such as a Timeline.
  std::vector<std::string> waived;  // Rules.
  // If the script comes from a recorded run, these two bring its network's noise and its choice of
  // connections to strike: the run's answers, and the rising numbers that the steps had in it.
  ChoiceSource* recorded = nullptr;
  std::vector<uint64_t> step_numbers;
  Duration grace = std::chrono::seconds(2);  // As in swarm::Options.
  // After the last step, work that makes no progress for this long breaks "never-idle".
  Duration settle_limit = std::chrono::minutes(2);
  // Hands the process all that arrives in an instant at once, and not a packet at a time.
  bool together = false;
  Duration time_limit = kForever;  // A play that has broken no rule by then has broken none.
};

struct Outcome {
  std::optional<Violation> violation;
};

// An error is no verdict. Its message begins "cannot be confirmed: ", and its code is kUnavailable
// if the machine was too busy, so that another try may do better.
absl::StatusOr<Outcome> PlayOnLinux(const swarm::Script& script, const RealBroker& broker,
                                    const PlayOptions& options = {});
// Runs `search` on `options.recorded`, which gave `script`, with `client` in place of its own. The
// broker and the other clients stay simulated.
absl::StatusOr<Outcome> PlayOnLinux(const swarm::Script& script, swarm::Options search,
                                    const RealClient& client, const PlayOptions& options);

// Any other scenario. It is given the adapter of the real process, and all else stays simulated.
// Its links need the largest `buffer`, or it cannot be told when the process wrote.
template <class Adapter>
using ScenarioAround = std::function<void(Sim&, const Adapter&)>;
absl::StatusOr<Outcome> PlayOnLinux(const ScenarioAround<BrokerAdapter>& scenario,
                                    const RealBroker& broker, const PlayOptions& options);
absl::StatusOr<Outcome> PlayOnLinux(const std::string& name,
                                    const ScenarioAround<ClientAdapter>& scenario,
                                    const RealClient& client, const PlayOptions& options);

// Gives this process, and all that it starts, a network of their own that has only loopback. A
// broker then needs no free port, and cannot be reached from elsewhere. False if Linux refuses.
bool IsolateNetwork();

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_CONFIRM_H_
