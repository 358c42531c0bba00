// What the variant of a Dsp::kParallel op says to do in each lane.

#ifndef DEJANET_HW_MODELS_CPU_ARM_LANES_H_
#define DEJANET_HW_MODELS_CPU_ARM_LANES_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {

struct Lanes {
  enum Manner : uint8_t { kWrapping, kSaturating, kHalving };

  explicit Lanes(const Op& op)
      : manner(static_cast<Manner>(op.extra & 3)),
        is_signed((op.extra & 4) == 0),
        exchanges((op.extra >> 4 & 3) == 2),
        top_subtracts(op.extra >> 4 >= 4),
        bits((op.extra >> 4 & 3) == 0 ? 8 : 16) {}

  // The lane of the second operand that goes with this one of the first.
  int Partner(int lane) const { return exchanges ? 1 - lane : lane; }
  bool Subtracts(int lane) const { return top_subtracts != (exchanges && lane == 0); }
  // The least result, before it wraps, that sets the lane's GE flags.
  int LeastForGe(int lane) const { return is_signed || Subtracts(lane) ? 0 : 1 << bits; }
  int least() const { return is_signed ? -(1 << (bits - 1)) : 0; }
  int most() const { return least() + (1 << bits) - 1; }

  Manner manner;
  bool is_signed;
  bool exchanges;
  bool top_subtracts;
  int bits;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ARM_LANES_H_
