// How a child process that runs simulations ends when the code under test goes wrong, and how its
// parent reads that.

#ifndef DEJANET_SIM_DRIVERS_PROCESS_WATCHDOG_H_
#define DEJANET_SIM_DRIVERS_PROCESS_WATCHDOG_H_

#include <cstdint>
#include <functional>

#include "core/base/time.h"
#include "sim/drivers/process/child.h"
#include "sim/drivers/run.h"

namespace dejanet::process {

// In a child, one at a time. While it lives, the process ends if `progress` stays the same for
// `hang_limit` of CPU time. A signal handler calls `progress`.
class Watchdog {
 public:
  Watchdog(std::function<uint64_t()> progress, Duration hang_limit);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  std::function<uint64_t()> progress_;
};

// In a child. Ends the process if the run spends `hang_limit` of CPU time without an event, or if
// LeakSanitizer is there and finds that it leaked.
RunResult RunWatched(const Scenario& scenario, ChoiceSource& source, Duration hang_limit,
                     RunObserver* observer = nullptr);

// In the parent, for a child that ended in the middle of a run.
Violation CauseOfDeath(const Child& child);

}  // namespace dejanet::process

#endif  // DEJANET_SIM_DRIVERS_PROCESS_WATCHDOG_H_
