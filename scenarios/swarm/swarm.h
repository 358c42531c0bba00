// The general MQTT search: each seed draws its own small world, steps and faults, and the monitors
// judge the broker and the real clients. docs/swarm.md describes it.
//
//   DEJANET_TEST(Mqtt, SurvivesTheSwarm) { swarm::Run(sim, {.without = {Feature::kIllegal}}); }

#ifndef DEJANET_SCENARIOS_SWARM_SWARM_H_
#define DEJANET_SCENARIOS_SWARM_SWARM_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/scenarios/swarm/features.h"
#include "dejanet/scenarios/swarm/steps.h"
#include "dejanet/sim/sim.h"

namespace dejanet::swarm {

// The broker under test. None of these calls is a step of its own.
class Subject {
 public:
  virtual ~Subject() = default;

  // It listens on kFirstPort. Faults strike the node directly.
  virtual Node& node() = 0;
  // Cleanly. Start() may come before it has finished stopping, or while it is running.
  virtual void Stop() = 0;
  virtual void Start() = 0;
  // Never called in a run without the features "updates" and "restrictions".
  virtual void Update(const mqtt::BrokerSettings& settings) = 0;
  // If not, it runs as it likes, whatever settings a seed draws.
  virtual bool takes_settings() const { return true; }
  // Work that it has left and that no socket shows, if that can be known.
  virtual uint64_t Backlog() const { return 0; }
  // Counts on top of any other backlog, and falls as the broker reads what its limiters held back.
  virtual uint64_t UnreadBacklog() const { return 0; }
};

struct Options {
  uint32_t most_clients = 4;
  uint32_t most_steps = 40;
  Features without;

  // Adds a broker's node with these settings, and tells the judge what it promises. If unset, the
  // broker is dejanet's. Another wants kForOwnBrokerOnly in `without`.
  std::function<std::unique_ptr<Subject>(Sim&, MqttJudge&, const mqtt::BrokerSettings&)> broker;
  // Adds nodes that run beside the steps, such as other people's clients of the broker.
  std::function<void(Sim&, MqttJudge&, Node& broker)> bystanders;
  // The run goes on for at least this long after its faults heal.
  Duration grace = 2s;
  // If set, it is given the setup and the steps that were taken, for playing elsewhere.
  Script* script = nullptr;
};

// One whole run, which ends by healing and settling.
void Run(Sim& sim, const Options& options = {});

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_SWARM_H_
