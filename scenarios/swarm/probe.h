// A calm run that finds out what brokers can do, and which of them act as one.
//
//   const absl::StatusOr<ProbeResult> result = Probe(sim, {{"hub", guests::Broker(spec)}});

#ifndef DEJANET_SCENARIOS_SWARM_PROBE_H_
#define DEJANET_SCENARIOS_SWARM_PROBE_H_

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/broker_abilities.h"

namespace dejanet::swarm {

struct ProbedBroker {
  std::string name;
  BrokerAdapter adapter;
  mqtt::BrokerSettings settings;
  BrokerAbilities abilities;  // The probe keeps to its login and its `only_version`.
};

struct ProbeResult {
  // Of the first broker. Empty if it never answered, which is for a search to report.
  std::optional<BrokerAbilities> abilities;
  // Pairs of brokers, one of which is a proxy for the other or a node of the same cluster.
  std::set<std::pair<std::string, std::string>> joined;
};

// Nothing is judged. It is an error if the first broker says that it will not let the probe in.
absl::StatusOr<ProbeResult> Probe(Sim& sim, const std::vector<ProbedBroker>& brokers,
                                  bool wants_abilities = true);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_PROBE_H_
