// A token bucket with a burst pool, as a value with no clock of its own.
//
//   TokenBucket bucket({.rate = {10, 1s}}, now);
//   if (!bucket.Take(3, now)) RetryAt(bucket.ReadyAt(3, now));
//
// A rate of C per T starts with C tokens and refills continuously up to C, losing no fraction.
// A burst of B per U is a pool that is granted at the start and spent only when regular tokens
// fall short. It goes back to B when a request needs it and U has passed since the last grant.
// A clock that steps back counts as no time passing.

#ifndef DEJANET_CORE_LIMITER_TOKEN_BUCKET_H_
#define DEJANET_CORE_LIMITER_TOKEN_BUCKET_H_

#include <cstdint>
#include <optional>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/limiter/options.h"

namespace dejanet {

// What becomes of a request for more than the bucket and the pool can ever hold.
enum class Oversize : uint8_t {
  kRefuse,
  kOverdraw,  // It passes once both are full, and leaves the bucket in debt.
};

class TokenBucket {
 public:
  // Where the tokens for one request came from.
  struct Charge {
    uint64_t regular = 0;
    uint64_t burst = 0;
    bool renewed_pool = false;
  };

  TokenBucket() = default;  // Unlimited.
  TokenBucket(const LimiterOptions& options, Time now);

  const LimiterOptions& options() const { return options_; }

  // All of `count`, or nothing.
  std::optional<Charge> Take(uint64_t count, Time now, Oversize oversize = Oversize::kRefuse);
  void PutBack(const Charge& charge);

  // The earliest time at which Take(count, time, Oversize::kOverdraw) succeeds.
  Time ReadyAt(uint64_t count, Time now) const;
  // The most that Take() would give now.
  uint64_t Available(Time now) const;

  // Starts afresh, unless the options are the same in effect. Returns whether it did.
  bool Update(const LimiterOptions& options, Time now);

  void Encode(StateEncoder& out) const;

 private:
  // Tokens times nanoseconds of the rate's interval, so that refilling needs no division.
  using Credit = __int128;

  Credit CreditFor(uint64_t tokens) const {
    return Credit{tokens} * options_.rate.interval.count();
  }
  uint64_t capacity() const { return options_.rate.tokens + options_.burst.tokens; }
  uint64_t regular() const;
  bool grant_due() const { return until_grant_ == Duration::zero(); }
  uint64_t usable_pool() const { return grant_due() ? options_.burst.tokens : pool_; }

  void Advance(Time now);
  TokenBucket At(Time now) const;
  Duration WaitFor(uint64_t count, uint64_t pool) const;

  Credit credit_ = 0;  // Negative while in debt.
  LimiterOptions options_;
  uint64_t pool_ = 0;
  Duration until_grant_{};
  Time updated_{};
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LIMITER_TOKEN_BUCKET_H_
