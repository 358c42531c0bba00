// Runs in another process, so that a crash, abort or hang in the code under test is a result like
// any other, with all its draws and events up to that moment.

#ifndef DEJANET_SIM_DRIVERS_ISOLATED_H_
#define DEJANET_SIM_DRIVERS_ISOLATED_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/os/child.h"
#include "dejanet/os/message.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet {

// CPU time that the code under test may spend within one event.
inline constexpr Duration kHangLimit = std::chrono::seconds(4);

// As RunOnce(), in a fork. `source` and `observer` are told everything here as well, so the source
// must answer the same questions the same way again.
RunResult RunIsolated(const Scenario& scenario, ChoiceSource& source,
                      RunObserver* observer = nullptr, Duration hang_limit = kHangLimit);

// RunIsolated() in two halves, so that many can go on at once. Its arguments must outlive it.
class IsolatedRun {
 public:
  IsolatedRun(const Scenario& scenario, ChoiceSource& source, RunObserver* observer = nullptr,
              Duration hang_limit = kHangLimit);

  // Nothing if the run goes on. Do not call it again once there is a result.
  std::optional<RunResult> Await(Duration timeout);

 private:
  ChoiceSource* source_;
  RunObserver* observer_;
  process::Child child_;
  Time now_;
};

// Runs a seed in a new start of this program, where addresses and hash seeds differ. With
// `arguments` the program must come to ServeFreshRun(); the result is empty if it does not.
std::optional<RunResult> RunFresh(const std::vector<std::string>& arguments, uint64_t seed,
                                  RunObserver* observer = nullptr);
// Returns at once, unless RunFresh() started this process.
void ServeFreshRun(const Scenario& scenario);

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

// A result on its way from a child to its parent.
process::MessageWriter& PutResult(const RunResult& result, process::MessageWriter& out);
RunResult TakeResult(process::MessageReader& in);

// In the parent, for a child that ended in the middle of a run.
Violation CauseOfDeath(const process::Child& child);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_ISOLATED_H_
