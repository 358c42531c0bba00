// Fills in the fields, such as {port}, of a guest's command, environment and files.

#ifndef DEJANET_SCENARIOS_GUESTS_FIELDS_H_
#define DEJANET_SCENARIOS_GUESTS_FIELDS_H_

#include <map>
#include <string>

#include "dejanet/sim/guest/program.h"
#include "dejanet/sim/trace.h"

namespace dejanet::guests {

// Leaves alone braces around anything else or after a $, and files that are source code or binary.
guest::Program Fill(guest::Program program, const std::map<std::string, std::string>& fields);

// For {address}: the node's, as in "10.0.0.1".
std::string AddressText(NodeIndex node);

bool Mentions(const guest::Program& program, const std::string& field);

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_FIELDS_H_
