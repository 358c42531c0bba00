// Every rule that a run can break, other than a scenario's own expectations.

#ifndef DEJANET_SCENARIOS_RULES_H_
#define DEJANET_SCENARIOS_RULES_H_

#include <string>
#include <string_view>
#include <vector>

#include "model/monitors/rule.h"

namespace dejanet {

std::vector<const Rule*> AllRules();
// False for those that end a run whether or not it is judged by them.
bool CanBeWaived(std::string_view name);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_RULES_H_
