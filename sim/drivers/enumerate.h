// Every run with at most a few departures from calm, fewest first. Unlike the model checker it
// copies no state, so it suits any scenario.

#ifndef DEJANET_SIM_DRIVERS_ENUMERATE_H_
#define DEJANET_SIM_DRIVERS_ENUMERATE_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/sweep.h"

namespace dejanet {

struct EnumerateOptions {
  // A departure is a draw answered with anything but zero. Every enabled fault is switched on for
  // free.
  int departures = 1;
  // A draw with more answers than this is tried at this many, spread evenly from 1 to its largest.
  uint64_t width = 16;
  // Called after each run. False ends the search.
  std::function<bool(const SweepResult&)> proceed;
};

struct Enumeration {
  SweepResult runs;  // Numbered from 1, in the place of seeds. It stops at the first failure.
  std::optional<Recording> failing_run;
  bool complete = false;
  bool sampled = false;  // Some draw had more answers than the width.
};

Enumeration Enumerate(const Scenario& scenario, const EnumerateOptions& options);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_ENUMERATE_H_
