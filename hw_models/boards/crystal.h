// Converts between true time and the cycles of a clock that may run fast or slow.

#ifndef DEJANET_HW_MODELS_BOARDS_CRYSTAL_H_
#define DEJANET_HW_MODELS_BOARDS_CRYSTAL_H_

#include <algorithm>
#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

class Crystal {
 public:
  Crystal(uint32_t hz, Time start) : hz_(hz), rate_(uint64_t{hz} * kMillion), start_(start) {}

  // The first cycle that starts at `time` or later.
  Cycle CycleAt(Time time) const {
    if (time == kNever) return kNoCycle;
    return first_ + CyclesIn(std::max(time, start_) - start_);
  }

  // Rounds down, so that CycleAt(TimeOf(cycle)) is `cycle` for clocks up to 1 GHz.
  Time TimeOf(Cycle cycle) const {
    const Wide nanos = Wide{cycle - first_} * kScale / rate_;
    if (cycle == kNoCycle || nanos > INT64_MAX) return kNever;
    return After(start_, Duration(static_cast<int64_t>(nanos)));
  }

  Cycle CyclesIn(Duration duration) const {
    return (static_cast<Wide>(duration.count()) * rate_ + kScale - 1) / kScale;
  }

  // From the cycle `now` on, it gains this many parts per million.
  void SetError(Cycle now, int32_t ppm) {
    start_ = TimeOf(now);
    first_ = now;
    ppm_ = ppm;
    rate_ = uint64_t{hz_} * (kMillion + ppm);
  }

  // From the cycle `now` on, it runs at this rate, with the same error.
  void SetRate(Cycle now, uint32_t hz) {
    hz_ = hz;
    SetError(now, ppm_);
  }
  uint32_t hz() const { return hz_; }

 private:
  using Wide = __uint128_t;
  static constexpr int64_t kMillion = 1'000'000;
  static constexpr uint64_t kScale = kMillion * 1'000'000'000;

  uint32_t hz_;
  int32_t ppm_ = 0;
  uint64_t rate_;  // In millionths of a hertz.
  Time start_;
  Cycle first_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_CRYSTAL_H_
