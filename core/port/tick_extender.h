// Turns a 32-bit millisecond tick, which wraps after 49.7 days, into a port's 64-bit Time.

#ifndef DEJANET_CORE_PORT_TICK_EXTENDER_H_
#define DEJANET_CORE_PORT_TICK_EXTENDER_H_

#include <chrono>
#include <cstdint>

#include "dejanet/core/base/time.h"

namespace dejanet {

class TickExtender {
 public:
  // Call at least once per wrap.
  Time Extend(uint32_t tick) {
    milliseconds_ += tick - static_cast<uint32_t>(milliseconds_);
    return Time(std::chrono::milliseconds(milliseconds_));
  }

 private:
  int64_t milliseconds_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_PORT_TICK_EXTENDER_H_
