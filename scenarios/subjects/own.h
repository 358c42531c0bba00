// dejanet's own broker and client as subjects. They make every named promise.

#ifndef DEJANET_SCENARIOS_SUBJECTS_OWN_H_
#define DEJANET_SCENARIOS_SUBJECTS_OWN_H_

#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

BrokerAdapter OwnBroker();
ClientAdapter OwnClient();

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_OWN_H_
