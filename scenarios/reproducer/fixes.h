// What a program would send once its bug is fixed. A rule that is broken by a wrong packet needs no
// entry here: it is fixed when that packet no longer comes.

#ifndef DEJANET_SCENARIOS_REPRODUCER_FIXES_H_
#define DEJANET_SCENARIOS_REPRODUCER_FIXES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "dejanet/sim/violation.h"

namespace dejanet::reproducer {

enum class Lack : uint8_t {
  kNone,     // The bug is a packet that should not have come.
  kMissing,  // One of the fixes is owed, besides all that came.
  kAmiss,    // One of them may have come, but late or in the wrong form.
};

struct Fixes {
  std::vector<std::string> patterns;  // For verdict() in player.py.
  Lack lack = Lack::kNone;
};

// `payloads` are those of the run's messages, of which the finding may name one.
Fixes FixesFor(const Violation& finding, bool is_broker, const std::set<std::string>& payloads);

}  // namespace dejanet::reproducer

#endif  // DEJANET_SCENARIOS_REPRODUCER_FIXES_H_
