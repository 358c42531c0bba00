// Somebody else's MQTT broker as a guest, held to the standard and to what it promises.
//
//   const guests::BrokerSpec mosquitto{{.command = {"mosquitto", "-c", "{mosquitto.conf}"}}};
//   swarm::Run(sim, {.broker = guests::Broker(mosquitto)});

#ifndef DEJANET_SCENARIOS_GUESTS_BROKER_H_
#define DEJANET_SCENARIOS_GUESTS_BROKER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::guests {

struct BrokerSpec {
  // In its command, {mosquitto.conf} stands for a file that holds the run's settings. The limits
  // in that file then replace the promised ones, and it is durable only if the file asks for that.
  // {name} and {port} are filled in too, there and in its files.
  guest::Program program;
  BrokerPromise promise;
  LimitsPromise limits;                 // Of each listener. They hold if it promises kRateLimits.
  std::optional<int64_t> memory_limit;  // See GuestOptions.
};

bool TakesSettings(const BrokerSpec& spec);
guest::Program ProgramFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings,
                          const std::string& name = "broker");
BrokerPromise PromiseFor(const BrokerSpec& spec, const mqtt::BrokerSettings& settings);

// It must listen on the ports of the settings that it is added with. If it is stopped, it starts
// again when the run settles.
BrokerAdapter Broker(const BrokerSpec& spec);

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_BROKER_H_
