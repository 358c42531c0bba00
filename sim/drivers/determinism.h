// Checks that a seed gives the same run in every process.

#ifndef DEJANET_SIM_DRIVERS_DETERMINISM_H_
#define DEJANET_SIM_DRIVERS_DETERMINISM_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/sim/drivers/run.h"

namespace dejanet {

struct SeedSample {
  uint64_t seed = 0;
  uint64_t trace_hash = 0;
  uint64_t previous_seed = 0;  // The one that its process ran just before.
};

// Runs the seed in a fresh process, where addresses, hash seeds and statics differ. A violation
// names the first event that differs. `arguments` are those of RunFresh().
std::optional<Violation> CheckDeterminism(const Scenario& scenario, const SeedSample& sample,
                                          const std::vector<std::string>& arguments);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_DETERMINISM_H_
