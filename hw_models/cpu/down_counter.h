// The counter inside a timer: it counts down to zero, and takes `reload` on the tick after.

#ifndef DEJANET_HW_MODELS_CPU_DOWN_COUNTER_H_
#define DEJANET_HW_MODELS_CPU_DOWN_COUNTER_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

struct DownCounter {
  // Brings `value` up to date, and says whether it has reached zero since the last call. Call it
  // before reading or changing any field.
  bool Advance(Cycle now) {
    if (!running) counted_to = now;
    const uint64_t ticks = divider == 1 ? now - counted_to : (now - counted_to) / divider;
    counted_to += ticks * divider;
    if (ticks == 0 || (value == 0 && reload == 0)) return false;
    const uint64_t to_zero = TicksToZero();
    if (ticks < to_zero) {
      value = to_zero - ticks;
      return false;
    }
    const uint64_t beyond = ticks == to_zero ? 0 : (ticks - to_zero) % period();
    value = beyond == 0 ? 0 : period() - beyond;
    return true;
  }

  Cycle NextZero() const {
    if (!running || (value == 0 && reload == 0)) return kNoCycle;
    return counted_to + TicksToZero() * divider;
  }

  uint64_t period() const { return uint64_t{reload} + 1; }
  uint64_t TicksToZero() const { return value == 0 ? period() : value; }

  uint32_t value = 0;
  uint32_t reload = 0;
  uint32_t divider = 1;  // Cycles in a tick.
  bool running = false;
  Cycle counted_to = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_DOWN_COUNTER_H_
