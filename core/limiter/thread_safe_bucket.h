// A shared limiter for several threads.
//
//   ThreadSafeBucket bucket(options, [&] { return port.Now(); });
//   if (bucket.Take(1)) Serve();
//
// It reads the clock itself, under its lock. Readings that threads took beforehand would arrive
// out of order, and each return to the later one would refill the same stretch of time again.

#ifndef DEJANET_CORE_LIMITER_THREAD_SAFE_BUCKET_H_
#define DEJANET_CORE_LIMITER_THREAD_SAFE_BUCKET_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "dejanet/core/base/time.h"
#include "dejanet/core/limiter/options.h"
#include "dejanet/core/limiter/token_bucket.h"

namespace dejanet {

template <class Clock>
class ThreadSafeBucket {
 public:
  ThreadSafeBucket(const LimiterOptions& options, Clock clock)
      : clock_(std::move(clock)), bucket_(options, clock_()) {}

  std::optional<TokenBucket::Charge> Take(uint64_t count, Oversize oversize = Oversize::kRefuse) {
    const std::lock_guard lock(mutex_);
    return bucket_.Take(count, clock_(), oversize);
  }

  void PutBack(const TokenBucket::Charge& charge) {
    const std::lock_guard lock(mutex_);
    bucket_.PutBack(charge);
  }

  Time ReadyAt(uint64_t count) {
    const std::lock_guard lock(mutex_);
    return bucket_.ReadyAt(count, clock_());
  }

  bool Update(const LimiterOptions& options) {
    const std::lock_guard lock(mutex_);
    return bucket_.Update(options, clock_());
  }

 private:
  std::mutex mutex_;
  Clock clock_;
  TokenBucket bucket_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LIMITER_THREAD_SAFE_BUCKET_H_
