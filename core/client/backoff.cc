#include "dejanet/core/client/backoff.h"

#include <algorithm>
#include <chrono>

namespace dejanet::mqtt {

Duration Backoff::Next(uint32_t entropy) {
  if (options_.retry_at_once) return Duration::zero();
  const uint64_t cap = options_.max_seconds == 0 ? UINT32_MAX : options_.max_seconds;
  const uint64_t n = uint64_t{waits_} + 1;
  // Nothing overflows: n grows only while the product is below 2^32.
  const uint64_t base = std::max<uint64_t>(options_.base_seconds, 1);
  uint64_t curve = base * n * (options_.quadratic ? n : 1);
  if (options_.doubling) curve = base << waits_;
  if (curve < cap) ++waits_;
  const uint64_t percent = std::min(curve, cap) * 10;  // Of the wait, in milliseconds.
  uint64_t milliseconds = percent * 100;
  if (options_.jitter) {
    const uint64_t shortest =
        milliseconds - percent * std::min<uint8_t>(options_.jitter_below_percent, 100);
    milliseconds = std::min(milliseconds + percent * options_.jitter_above_percent, cap * 1000);
    milliseconds -= entropy % (milliseconds - shortest + 1);
  }
  return std::chrono::milliseconds(static_cast<int64_t>(milliseconds));
}

void Backoff::Encode(StateEncoder& out) const {
  out.Add(options_.base_seconds, options_.max_seconds, options_.quadratic, options_.jitter,
          options_.retry_at_once, options_.doubling, options_.jitter_below_percent,
          options_.jitter_above_percent, waits_);
}

}  // namespace dejanet::mqtt
