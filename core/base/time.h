// Time is 64-bit nanoseconds. Nothing here reads a clock: `now` is always passed in.

#ifndef DEJANET_CORE_BASE_TIME_H_
#define DEJANET_CORE_BASE_TIME_H_

#include <chrono>
#include <cstdint>

namespace dejanet {

using Duration = std::chrono::nanoseconds;

struct MonotonicClock {};
struct WallClock {};

// A reading of one node's monotonic clock, or of the simulator's true clock.
using Time = std::chrono::time_point<MonotonicClock, Duration>;
// Time since 1970, as one node believes it.
using WallTime = std::chrono::time_point<WallClock, Duration>;

inline constexpr Time kNever = Time::max();
inline constexpr Duration kForever = Duration::max();

constexpr int64_t Nanos(Time time) { return time.time_since_epoch().count(); }

// `time + delay`, or kNever where that would overflow. `delay` is not negative.
constexpr Time After(Time time, Duration delay) {
  int64_t sum = 0;
  return __builtin_add_overflow(Nanos(time), delay.count(), &sum) ? kNever : Time(Duration(sum));
}

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_TIME_H_
