// Cuts a failing run down: fewer nodes, steps and faults, and calmer answers, for the same rule.

#ifndef DEJANET_SIM_DRIVERS_SHRINK_H_
#define DEJANET_SIM_DRIVERS_SHRINK_H_

#include <chrono>
#include <functional>

#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet {

struct ShrinkOptions {
  // For a check that may count on the whole workload, such as "100 arrive". Some of that is left
  // out only if what remains passes without its faults, and fails with them.
  bool keep_workload = false;
  // Besides the same rule.
  std::function<bool(const Violation&)> is_same_failure;
  // Called before each attempt. False ends the search with the best so far.
  std::function<bool()> proceed;
};

// `record` is of a run that ends in `violation`. So is the result.
Recording Shrink(const Scenario& scenario, const Recording& record, const Violation& violation,
                 const ShrinkOptions& options = {});

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_SHRINK_H_
