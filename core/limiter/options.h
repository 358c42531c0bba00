// What a limiter allows: a steady rate, and a burst pool for when that falls short.
//
//   LimiterOptions options{.rate = {10, 1s}, .burst = {100, 1min}};

#ifndef DEJANET_CORE_LIMITER_OPTIONS_H_
#define DEJANET_CORE_LIMITER_OPTIONS_H_

#include <chrono>
#include <cstdint>

#include "dejanet/core/base/time.h"

namespace dejanet {

// `tokens` per `interval`. No tokens means "not set": an unlimited rate, or no burst.
struct Rate {
  static constexpr uint64_t kMaxTokens = uint64_t{1} << 60;

  uint64_t tokens = 0;
  Duration interval = std::chrono::seconds(1);

  constexpr bool is_set() const { return tokens != 0; }
  bool operator==(const Rate&) const = default;
};

struct LimiterOptions {
  Rate rate;
  Rate burst;  // Ignored while the rate is unlimited.

  constexpr bool unlimited() const { return !rate.is_set(); }

  // The same options, with whatever has no effect put back to its default.
  constexpr LimiterOptions Normalized() const {
    if (unlimited()) return {};
    return {rate, burst.is_set() ? burst : Rate{}};
  }

  bool operator==(const LimiterOptions&) const = default;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LIMITER_OPTIONS_H_
