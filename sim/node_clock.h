// One node's monotonic and wall clocks, as functions of the simulator's true time.

#ifndef DEJANET_SIM_NODE_CLOCK_H_
#define DEJANET_SIM_NODE_CLOCK_H_

#include <cstdint>

#include "core/base/time.h"

namespace dejanet {

class NodeClock {
 public:
  // True time zero is midnight UTC on 1 January 2030.
  static constexpr Duration kWallEpoch = std::chrono::seconds(1'893'456'000);
  static constexpr int32_t kMaxDriftPpm = 500'000;

  Time Monotonic(Time now) const { return (ppm_ == 0 ? now : now + Gained(now)) + offset_; }
  WallTime Wall(Time now) const {
    return WallTime(Monotonic(now).time_since_epoch() + wall_offset_);
  }
  // The first true time at which the monotonic clock reads `local` or more.
  Time WhenItReads(Time local) const;

  // From `now` on, both clocks gain this many parts per million.
  void SetDrift(Time now, int32_t ppm);
  // Each moves one clock and leaves the other.
  void StepMonotonic(Duration by) {
    offset_ += by;
    wall_offset_ -= by;
  }
  void StepWall(Duration by) { wall_offset_ += by; }

 private:
  Duration Gained(Time now) const;

  int32_t ppm_ = 0;
  Duration offset_{};
  Duration wall_offset_ = kWallEpoch;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NODE_CLOCK_H_
