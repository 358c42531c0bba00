// Sweeps and shrinks a scenario that runs in real time, as against a live broker. Such a run mostly
// sleeps, so many go on side by side. It need not repeat, so each keeps its own timeline.

#ifndef DEJANET_HARNESS_REAL_TIME_H_
#define DEJANET_HARNESS_REAL_TIME_H_

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "dejanet/harness/playback.h"
#include "dejanet/sim/drivers/sweep.h"

namespace dejanet {

struct RealTimeOptions {
  size_t side_by_side = 1;
  // False ends the runs that are under way. Each still clears up after itself.
  std::function<bool(const SweepResult&)> proceed;
};

struct RealTimeSweep {
  SweepResult runs;
  std::vector<Playback> playbacks;  // Of each of `runs.failures`.
};

// A run ends at its first finding, known or not.
RealTimeSweep SweepInRealTime(const Scenario& scenario, const SweepOptions& plan,
                              const RealTimeOptions& options);

// Leaves out steps of all the failing runs at once. Each is replaced only by one that has been seen
// to give the same finding.
void ShrinkInRealTime(const Scenario& scenario, std::span<Playback* const> failures,
                      const RealTimeOptions& options);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REAL_TIME_H_
