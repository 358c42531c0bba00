// Your own C or C++ broker or client, in this process, as a subject. `boot` builds it on its node,
// on the event loop or with Spawn(). To stop it is to kill it: its memory goes and its disk stays.
//
//   swarm::Run(sim, {.broker = TaskBroker([](Node& node) { Spawn(node, MyBrokerMain); })});

#ifndef DEJANET_SCENARIOS_SUBJECTS_TASK_H_
#define DEJANET_SCENARIOS_SUBJECTS_TASK_H_

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/sim/node.h"

namespace dejanet {

// It must listen on the ports of the settings that it is added with: 1883 by default.
BrokerAdapter TaskBroker(Node::BootFunction boot, const BrokerPromise& promise = {});

// It is judged on its bytes, and on what it reports through sim/c/dejanet.h.
ClientAdapter TaskClient(Node::BootFunction boot,
                         const ClientPromise& promise = {.reports_application_events = false});

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_TASK_H_
