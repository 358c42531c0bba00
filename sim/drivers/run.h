// Running a scenario once, with the answers of any ChoiceSource.

#ifndef DEJANET_SIM_DRIVERS_RUN_H_
#define DEJANET_SIM_DRIVERS_RUN_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "core/base/time.h"
#include "sim/choice_source.h"
#include "sim/fault.h"
#include "sim/sim.h"
#include "sim/violation.h"

namespace dejanet {

// Builds a world in the Sim and runs it. It must keep nothing from one call to the next.
using Scenario = std::function<void(Sim&)>;

struct RunSummary {
  uint64_t trace_hash = 0;
  Duration virtual_time{};
  FaultCounts faults{};
};

struct RunResult {
  RunSummary summary;
  std::optional<Violation> violation;
};

RunResult RunOnce(const Scenario& scenario, ChoiceSource& source);
RunResult RunSeed(const Scenario& scenario, uint64_t seed);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_RUN_H_
