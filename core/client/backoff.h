// How long to wait before each attempt to reconnect.
//
//   Backoff backoff({.base_seconds = 3, .max_seconds = 30, .quadratic = true});
//   backoff.Next();  // 3 s, then 12, 27, 30, 30...

#ifndef DEJANET_CORE_CLIENT_BACKOFF_H_
#define DEJANET_CORE_CLIENT_BACKOFF_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"

namespace dejanet::mqtt {

// Wait number n, from 1, is min(max, base × n), min(max, base × n²) or min(max, base × 2ⁿ⁻¹).
struct BackoffOptions {
  uint32_t base_seconds = 1;  // Zero is read as 1.
  uint32_t max_seconds = 1;   // Zero means no cap.
  bool quadratic : 1 = false;
  // Moves each wait by a random part, so that a fleet does not return in step.
  bool jitter : 1 = false;
  // Never waits: a naive device, for testing what such devices do to a broker.
  bool retry_at_once : 1 = false;
  bool doubling : 1 = false;  // In place of linear or quadratic.
  // How far jitter may move a wait, though never above the cap. 100 and 0 give "full jitter".
  uint8_t jitter_below_percent = 50;
  uint8_t jitter_above_percent = 0;

  bool operator==(const BackoffOptions&) const = default;
};

class Backoff {
 public:
  explicit Backoff(const BackoffOptions& options) : options_(options) {}

  bool needs_entropy() const { return options_.jitter; }

  // `entropy` matters only with jitter, where zero gives the longest wait.
  Duration Next(uint32_t entropy = 0);
  void Reset() { waits_ = 0; }

  void Encode(StateEncoder& out) const;

 private:
  BackoffOptions options_;
  uint32_t waits_ = 0;  // Stops counting at the cap.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_BACKOFF_H_
