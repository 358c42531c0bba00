#include "dejanet/core/limiter/token_bucket.h"

#include <algorithm>

#include "dejanet/core/base/check.h"

namespace dejanet {

TokenBucket::TokenBucket(const LimiterOptions& options, Time now)
    : options_(options.Normalized()), pool_(options_.burst.tokens), updated_(now) {
  for (const Rate& rate : {options_.rate, options_.burst}) {
    DEJANET_CHECK(rate.tokens <= Rate::kMaxTokens && rate.interval > Duration::zero());
  }
  credit_ = CreditFor(options_.rate.tokens);
  if (options_.burst.is_set()) until_grant_ = options_.burst.interval;
}

uint64_t TokenBucket::regular() const {
  return credit_ <= 0 ? 0 : static_cast<uint64_t>(credit_ / options_.rate.interval.count());
}

void TokenBucket::Advance(Time now) {
  const Credit elapsed = std::max<Credit>(Credit{Nanos(now)} - Nanos(updated_), 0);
  updated_ = now;
  credit_ = std::min(credit_ + elapsed * options_.rate.tokens, CreditFor(options_.rate.tokens));
  until_grant_ -= Duration(static_cast<int64_t>(std::min<Credit>(elapsed, until_grant_.count())));
}

TokenBucket TokenBucket::At(Time now) const {
  TokenBucket later = *this;
  later.Advance(now);
  return later;
}

std::optional<TokenBucket::Charge> TokenBucket::Take(uint64_t count, Time now, Oversize oversize) {
  if (options_.unlimited()) return Charge{};
  Advance(now);
  count = std::min(count, 4 * Rate::kMaxTokens);  // Still oversize, and its credit fits.
  Charge charge{.regular = count};
  if (credit_ < CreditFor(count) && count > 0) {
    const uint64_t at_hand = regular();
    const uint64_t needed = oversize == Oversize::kOverdraw ? std::min(count, capacity()) : count;
    if (at_hand + usable_pool() < needed) return std::nullopt;
    if (options_.burst.is_set() && grant_due()) {
      pool_ = options_.burst.tokens;
      until_grant_ = options_.burst.interval;
      charge.renewed_pool = true;
    }
    charge.burst = std::min(pool_, count - at_hand);
    charge.regular -= charge.burst;
    pool_ -= charge.burst;
  }
  credit_ -= CreditFor(charge.regular);
  return charge;
}

void TokenBucket::PutBack(const Charge& charge) {
  credit_ = std::min(credit_ + CreditFor(charge.regular), CreditFor(options_.rate.tokens));
  pool_ = std::min(pool_ + charge.burst, options_.burst.tokens);
  // A grant that nobody has used must not put off the next one.
  if (charge.renewed_pool && pool_ == options_.burst.tokens) until_grant_ = Duration::zero();
}

// How long until regular tokens make up the rest of `count`, given `pool` from the burst.
Duration TokenBucket::WaitFor(uint64_t count, uint64_t pool) const {
  if (count <= pool) return Duration::zero();
  const uint64_t tokens = options_.rate.tokens;
  if (count - pool > tokens) return kForever;
  const Credit missing = std::max<Credit>(CreditFor(count - pool) - credit_, 0);
  const Credit wait = (missing + tokens - 1) / tokens;
  return Duration(static_cast<int64_t>(std::min<Credit>(wait, kForever.count())));
}

Time TokenBucket::ReadyAt(uint64_t count, Time now) const {
  if (options_.unlimited()) return now;
  const TokenBucket bucket = At(now);
  count = std::min(count, capacity());
  const Duration with_next_grant =
      std::max(bucket.until_grant_, bucket.WaitFor(count, options_.burst.tokens));
  const Duration wait = std::min(bucket.WaitFor(count, bucket.pool_), with_next_grant);
  return wait == kForever ? kNever : After(now, wait);
}

uint64_t TokenBucket::Available(Time now) const {
  if (options_.unlimited()) return UINT64_MAX;
  const TokenBucket bucket = At(now);
  return bucket.regular() + bucket.usable_pool();
}

bool TokenBucket::Update(const LimiterOptions& options, Time now) {
  if (options.Normalized() == options_) return false;
  *this = TokenBucket(options, now);
  return true;
}

void TokenBucket::Encode(StateEncoder& out) const {
  out.Add(options_.rate.tokens);
  if (options_.unlimited()) return;
  const TokenBucket bucket = At(out.now());
  out.Add(options_.rate.interval, options_.burst.tokens, options_.burst.interval,
          static_cast<uint64_t>(bucket.credit_ >> 64), static_cast<uint64_t>(bucket.credit_),
          bucket.usable_pool(), bucket.until_grant_);
}

}  // namespace dejanet
