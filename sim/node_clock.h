// One node's monotonic and wall clocks, as functions of the simulator's true time.

#ifndef DEJANET_SIM_NODE_CLOCK_H_
#define DEJANET_SIM_NODE_CLOCK_H_

#include <cstdint>

#include "dejanet/core/base/check.h"
#include "dejanet/core/base/time.h"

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
  static constexpr int64_t kMillion = 1'000'000;

  // value * numerator / denominator, for ratios near one, without overflow.
  static int64_t Scale(int64_t value, int64_t numerator, int64_t denominator) {
    return value / denominator * numerator + value % denominator * numerator / denominator;
  }
  Duration Gained(Time now) const;

  int32_t ppm_ = 0;
  Duration offset_{};
  Duration wall_offset_ = kWallEpoch;
};

inline Duration NodeClock::Gained(Time now) const {
  return Duration(Scale(Nanos(now), ppm_, kMillion));
}

inline Time NodeClock::WhenItReads(Time local) const {
  // No run lasts this long (146 years), and the arithmetic below is safe short of it.
  if (Nanos(local) > INT64_MAX / 2) return kNever;
  if (ppm_ == 0) return local - offset_;
  Time guess(Duration(Scale(Nanos(local - offset_), kMillion, kMillion + ppm_) - 3));
  while (Monotonic(guess) < local) guess += Duration(1);
  return guess;
}

inline void NodeClock::SetDrift(Time now, int32_t ppm) {
  DEJANET_CHECK(ppm >= -kMaxDriftPpm && ppm < kMaxDriftPpm);
  const Time before = Monotonic(now);
  ppm_ = ppm;
  offset_ += before - Monotonic(now);
}

}  // namespace dejanet

#endif  // DEJANET_SIM_NODE_CLOCK_H_
