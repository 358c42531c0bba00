// A broker that is running already, as the subject of a run in real time. Others may be using it,
// so each run keeps to topics and client ids of its own, and clears them as it ends.
//
//   swarm::Run(sim, {.broker = LiveBroker({.host = "127.0.0.1", .port = 1883})});

#ifndef DEJANET_SCENARIOS_CONFIRM_LIVE_BROKER_H_
#define DEJANET_SCENARIOS_CONFIRM_LIVE_BROKER_H_

#include <cstdint>
#include <string>

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet {

struct LiveAddress {
  std::string host;
  uint16_t port = 1883;
  swarm::Login login;  // For clearing up.

  // By its spelling alone, since even to look a name up is to reach beyond this machine.
  bool is_loopback() const;
};

// The promise's slack counts as a second at least.
BrokerAdapter LiveBroker(const LiveAddress& address, BrokerPromise promise = {});

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_CONFIRM_LIVE_BROKER_H_
