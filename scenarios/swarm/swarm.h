// The general MQTT search: each seed draws its own small world, steps and faults, and the monitors
// judge the broker and the real clients. docs/swarm.md describes it.
//
//   DEJANET_TEST(Mqtt, SurvivesTheSwarm) { swarm::Run(sim, {.without = {Feature::kIllegal}}); }

#ifndef DEJANET_SCENARIOS_SWARM_SWARM_H_
#define DEJANET_SCENARIOS_SWARM_SWARM_H_

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/scenarios/subjects/commanded.h"
#include "dejanet/scenarios/subjects/own.h"
#include "dejanet/scenarios/subjects/task.h"
#include "dejanet/scenarios/swarm/broker_abilities.h"
#include "dejanet/scenarios/swarm/features.h"
#include "dejanet/scenarios/swarm/steps.h"
#include "dejanet/sim/sim.h"

namespace dejanet::swarm {

struct Options {
  uint32_t most_clients = 4;
  uint32_t most_steps = 40;
  Features without;

  // The subjects. The steps keep to what they are capable of. A client other than dejanet's is
  // the only one under test, and is given the commands of docs/clients.md.
  BrokerAdapter broker = OwnBroker();
  ClientAdapter client = OwnClient();
  std::string broker_name = "broker";
  bool websocket = false;  // The broker speaks WebSocket in every seed.
  // Adds nodes that run beside the steps, such as other people's clients of the broker.
  std::function<void(Sim&, MqttJudge&, Node& broker)> bystanders;
  // The run goes on for at least this long after its faults heal.
  Duration grace = 2s;
  // If set, it is given the setup and the steps that were taken, for playing elsewhere.
  Script* script = nullptr;
  // Of a client other than dejanet's.
  std::string client_name = "client";
  Abilities abilities;
  Login client_login;

  BrokerAbilities broker_abilities;  // Probe() finds them out.
  // The clients are dealt to all the brokers in turn, and a broker's faults strike any of them.
  std::vector<std::pair<std::string, BrokerAdapter>> other_brokers;
  std::vector<std::vector<std::string>> joined_brokers;  // See MqttJudge::JoinBrokers().
  // A run that takes longer in real time is an error.
  Duration real_time_limit = kForever;
};

// One whole run, which ends by healing and settling.
void Run(Sim& sim, Options options = {});

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_SWARM_H_
