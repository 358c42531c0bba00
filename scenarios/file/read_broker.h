// The keys that say what a broker can do, who may use it, where it is if it is live, and which
// brokers act as one. The probe's findings are read with the same keys, and the scenario's win.

#ifndef DEJANET_SCENARIOS_FILE_READ_BROKER_H_
#define DEJANET_SCENARIOS_FILE_READ_BROKER_H_

#include <string>
#include <utility>
#include <vector>

#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Changes only what `table` has keys for.
void ReadAbilities(Table& table, swarm::BrokerAbilities& abilities);
// The text of a table that ReadAbilities() reads back.
std::string WriteAbilities(const swarm::BrokerAbilities& abilities);
swarm::Login ReadLogin(Table& table);
// Sets `broker.live` and its login.
void ReadLiveBroker(const Value& address, Table& table, bool allow_remote, BrokerSpec& broker);

// Each set of names that the pairs link up, in the order of `brokers`.
std::vector<std::vector<std::string>> JoinedBrokers(
    const std::vector<BrokerSpec>& brokers,
    const std::vector<std::pair<std::string, std::string>>& pairs);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_BROKER_H_
