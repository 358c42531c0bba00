#include "sim/node_clock.h"

#include "core/base/check.h"

namespace dejanet {
namespace {

constexpr int64_t kMillion = 1'000'000;

// value * numerator / denominator, for ratios near one, without overflow.
int64_t Scale(int64_t value, int64_t numerator, int64_t denominator) {
  return value / denominator * numerator + value % denominator * numerator / denominator;
}

}  // namespace

Duration NodeClock::Gained(Time now) const { return Duration(Scale(Nanos(now), ppm_, kMillion)); }

Time NodeClock::WhenItReads(Time local) const {
  // No run lasts this long (146 years), and the arithmetic below is safe short of it.
  if (Nanos(local) > INT64_MAX / 2) return kNever;
  if (ppm_ == 0) return local - offset_;
  Time guess(Duration(Scale(Nanos(local - offset_), kMillion, kMillion + ppm_) - 3));
  while (Monotonic(guess) < local) guess += Duration(1);
  return guess;
}

void NodeClock::SetDrift(Time now, int32_t ppm) {
  DEJANET_CHECK(ppm >= -kMaxDriftPpm && ppm < kMaxDriftPpm);
  const Time before = Monotonic(now);
  ppm_ = ppm;
  offset_ += before - Monotonic(now);
}

}  // namespace dejanet
