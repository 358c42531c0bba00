// Somebody else's MQTT broker as a guest, held to the standard and to what it promises.
//
//   const guests::BrokerSpec mosquitto{{.command = {"mosquitto", "-c", "{mosquitto.conf}"}}};
//   swarm::Run(sim, guests::SwarmAgainst("mosquitto", mosquitto));

#ifndef DEJANET_SCENARIOS_GUESTS_BROKER_H_
#define DEJANET_SCENARIOS_GUESTS_BROKER_H_

#include <string>

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/scenarios/swarm/swarm.h"
#include "dejanet/sim/guest/guest.h"

namespace dejanet::guests {

struct BrokerSpec {
  // In its command, {mosquitto.conf} stands for a file that holds the run's settings. The limits
  // in that file then replace the promised ones, and it is durable only if the file asks for that.
  // {name} and {port} are filled in too, there and in its files.
  guest::Program program;
  BrokerPromise promise;
};

bool TakesSettings(const BrokerSpec& spec);
guest::Program ProgramFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings,
                          const std::string& name = "broker");
BrokerPromise PromiseFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings);

// It must listen on the ports of `settings`. If it is stopped, it starts again when the run
// settles.
Guest& AddBroker(Sim& sim, MqttJudge& judge, const std::string& name, const BrokerSpec& spec,
                 const mqtt::BrokerSettings& settings = {});

// `options`, with this broker in place of dejanet's.
swarm::Options SwarmAgainst(const std::string& name, const BrokerSpec& spec,
                            swarm::Options options = {});

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_BROKER_H_
