// The parts of a scenario file that set up a general search, or limit what any run is judged by.

#ifndef DEJANET_SCENARIOS_FILE_READ_SEARCH_H_
#define DEJANET_SCENARIOS_FILE_READ_SEARCH_H_

#include <vector>

#include "dejanet/scenarios/event_loop/event_loop.h"
#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/scenarios/file/read_spec.h"
#include "dejanet/scenarios/swarm/swarm.h"

namespace dejanet::scenario {

swarm::Options ReadSwarm(const Value& value);
// Makes the program or firmware of this table the client of `spec.swarm`.
void ReadSwarmClient(const Value& value, const Loaders& load, Spec& spec);
event_loop::Options ReadEventLoop(const Value& value);
Words ReadWaivers(const std::vector<const Value*>& values);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_SEARCH_H_
