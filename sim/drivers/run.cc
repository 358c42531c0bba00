#include "sim/drivers/run.h"

namespace dejanet {

RunResult RunOnce(const Scenario& scenario, ChoiceSource& source) {
  Sim sim(source);
  scenario(sim);
  return {{sim.trace().hash(), sim.now().time_since_epoch(), sim.world().struck()},
          sim.violation()};
}

RunResult RunSeed(const Scenario& scenario, uint64_t seed) {
  SeededSource source(seed);
  return RunOnce(scenario, source);
}

}  // namespace dejanet
