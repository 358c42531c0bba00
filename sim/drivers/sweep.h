// Runs a scenario for many seeds, on several processes. Results are taken in the order of their
// seeds, so the outcome does not depend on how many processes there are.

#ifndef DEJANET_SIM_DRIVERS_SWEEP_H_
#define DEJANET_SIM_DRIVERS_SWEEP_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/base/time.h"
#include "sim/drivers/run.h"
#include "sim/drivers/worker.h"

namespace dejanet {

// The seeds that broke one rule.
struct SweepFailure {
  uint64_t seed = 0;  // The first.
  Violation violation;
  uint64_t count = 1;
};

struct SweepResult {
  uint64_t seeds = 0;
  uint64_t trace_hash = 0;  // A single seed's own, or else the sum of all.
  std::chrono::duration<double> virtual_time{};
  FaultCounts faults{};
  std::vector<SweepFailure> failures;

  void Add(uint64_t seed, const RunResult& run);
};

struct SweepOptions {
  SeedRange seeds;
  int jobs = 0;  // Zero means one for each core.
  bool keep_going = false;
  Duration hang_limit = std::chrono::seconds(10);
  // Called after each seed, and a few times a second during a long one. False ends the sweep.
  std::function<bool(const SweepResult&)> proceed;
};

SweepResult Sweep(const Scenario& scenario, const SweepOptions& options);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_SWEEP_H_
