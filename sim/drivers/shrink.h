// Cuts a failing run down: fewer nodes, steps and faults, and calmer answers, for the same finding.

#ifndef DEJANET_SIM_DRIVERS_SHRINK_H_
#define DEJANET_SIM_DRIVERS_SHRINK_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "dejanet/os/child.h"
#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet {

struct ShrinkOptions {
  // For a check that may count on the whole workload, such as "100 arrive". Some of that is left
  // out only if what remains passes without its faults, and fails with them.
  bool keep_workload = false;
  // Besides the same finding.
  std::function<bool(const Violation&)> is_same_failure;
  // The budget, which is the same on any machine: it ends at whichever is spent first.
  uint64_t most_runs = 5000;
  uint64_t most_events = 100'000'000;
};

// Whether `finding` is that of `violation`, or that without its circumstance.
bool IsSameCause(std::string_view finding, const Violation& violation);

// Shrinks in another process, so that several can go on at once, and each can be ended at any time.
class Shrinking {
 public:
  // `record` is of a run that ends in `violation`. The scenario must outlive this.
  Shrinking(const Scenario& scenario, Recording record, Violation violation, ShrinkOptions options);

  // Waits for progress, for `timeout` at most. False once there will be no more.
  bool Advance(Duration timeout);
  // It ends in the same cause.
  const Recording& best() const { return best_; }

 private:
  void Start();

  const Scenario* scenario_;
  Recording best_;
  Violation violation_;
  ShrinkOptions options_;
  bool isolates_;  // Each attempt has a process of its own.
  std::optional<process::Child> child_;
};

// The same, to its end.
Recording Shrink(const Scenario& scenario, const Recording& record, const Violation& violation,
                 const ShrinkOptions& options = {});

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_SHRINK_H_
