// Runs in another process, so that a crash, abort or hang in the code under test is a result like
// any other, with all its draws and events up to that moment.

#ifndef DEJANET_SIM_DRIVERS_ISOLATED_H_
#define DEJANET_SIM_DRIVERS_ISOLATED_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/drivers/run.h"

namespace dejanet {

// CPU time that the code under test may spend within one event.
inline constexpr Duration kHangLimit = std::chrono::seconds(4);

// As RunOnce(), in a fork. `source` and `observer` are told everything here as well, so the source
// must answer the same questions the same way again.
RunResult RunIsolated(const Scenario& scenario, ChoiceSource& source,
                      RunObserver* observer = nullptr, Duration hang_limit = kHangLimit);

// Runs a seed in a new start of this program, where addresses and hash seeds differ. With
// `arguments` the program must come to ServeFreshRun(); the result is empty if it does not.
std::optional<RunResult> RunFresh(const std::vector<std::string>& arguments, uint64_t seed,
                                  RunObserver* observer = nullptr);
// Returns at once, unless RunFresh() started this process.
void ServeFreshRun(const Scenario& scenario);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_ISOLATED_H_
