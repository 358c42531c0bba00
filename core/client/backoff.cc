#include "dejanet/core/client/backoff.h"

#include <algorithm>
#include <chrono>

namespace dejanet::mqtt {

Duration Backoff::Next(uint32_t entropy) {
  if (options_.retry_at_once) return Duration::zero();
  const uint64_t cap = options_.max_seconds == 0 ? UINT32_MAX : options_.max_seconds;
  const uint64_t n = uint64_t{waits_} + 1;
  // Nothing overflows: n grows only while the product is below 2^32.
  const uint64_t curve =
      std::max<uint64_t>(options_.base_seconds, 1) * n * (options_.quadratic ? n : 1);
  if (curve < cap) ++waits_;
  const uint64_t milliseconds = std::min(curve, cap) * 1000;
  const uint64_t jitter = options_.jitter ? entropy % (milliseconds / 2 + 1) : 0;
  return std::chrono::milliseconds(static_cast<int64_t>(milliseconds - jitter));
}

void Backoff::Encode(StateEncoder& out) const {
  out.Add(options_.base_seconds, options_.max_seconds, options_.quadratic, options_.jitter,
          options_.retry_at_once, waits_);
}

}  // namespace dejanet::mqtt
