#include "scenarios/rules.h"

#include "harness/registry.h"
#include "sim/violation.h"

namespace dejanet {

std::vector<const Rule*> AllRules() {
  std::vector<const Rule*> rules;
  for (const Rule& rule : Registered().rules) rules.push_back(&rule);
  return rules;
}

bool CanBeWaived(std::string_view name) {
  return name != kSpinRule && name != kCrashRule && name != kHangRule && name != kLeakRule &&
         name != kNondeterminismRule;
}

}  // namespace dejanet
