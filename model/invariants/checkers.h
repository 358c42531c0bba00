// Checkers for classes of your own: tell one what your class did, and it says whether that was
// right. They need no simulator. testing/invariants.h drives them, and docs/invariants.md has more.
//
//   QuotaChecker checker({.max_count = 10});
//   checker.Asked(size, /*granted=*/window.TryAcquire(size));
//   if (checker.breach()) std::cerr << checker.breach()->detail;

#ifndef DEJANET_MODEL_INVARIANTS_CHECKERS_H_
#define DEJANET_MODEL_INVARIANTS_CHECKERS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/model/monitors/rule.h"
#include "dejanet/model/monitors/timer_monitor.h"

namespace dejanet {

namespace shadow {
class BackoffCheck;
}  // namespace shadow

class Checker : protected Verdicts {
 public:
  struct Breach {
    std::string rule;
    std::string detail;
  };

  static std::span<const Rule* const> Rules();  // Those that no monitor has.

  // The first. What a checker says after one means little.
  const std::optional<Breach>& breach() const { return breach_; }

 protected:
  ~Checker() = default;
  void Broken(const Rule& rule, std::string detail) final;

 private:
  std::optional<Breach> breach_;
};

struct QuotaPolicy {
  enum class Bytes : uint8_t {
    kMustFit,     // The request and all that is held.
    kBelowLimit,  // Any request passes while less than the limit is held, as in Mosquitto.
  };

  uint32_t max_count = 0;  // In both, zero means no limit.
  uint64_t max_bytes = 0;
  Bytes bytes = Bytes::kMustFit;
};

// A quota grants all that it has room for, and no more.
class QuotaChecker final : public Checker {
 public:
  explicit QuotaChecker(const QuotaPolicy& policy) : policy_(policy) {}

  void Asked(uint64_t size, bool granted);
  // Of a request that was granted.
  void Released(uint64_t size);
  void ReleasedAll() { count_ = bytes_ = 0; }

 private:
  QuotaPolicy policy_;
  uint64_t count_ = 0;
  uint64_t bytes_ = 0;
};

// Timers fire neither early nor late, in order, and without drift or bursts.
class TimerChecker final : public Checker {
 public:
  explicit TimerChecker(const TimerPolicy& policy = {}) : monitor_(policy) {}

  // A timer is a small number that no other live timer has.
  void Added(uint32_t timer, Time now, Duration period, bool repeats) {
    monitor_.Added(timer, period, repeats, /*run_now=*/false, now);
  }
  void Cancelled(uint32_t timer) { monitor_.Cancelled(timer, *this); }
  // One poll, and the timers that it fired, in their order.
  void Polled(Time now, std::span<const uint32_t> fired);

 private:
  TimerMonitor monitor_;
};

struct CloseOrderPolicy {
  bool events_after_error = false;  // Others than CLOSE may follow an ERROR.
  bool error_closes = true;         // An ERROR is followed by CLOSE within the poll.
};

// A connection's handler gets CLOSE once, and last.
class CloseOrderChecker final : public Checker {
 public:
  enum class Event : uint8_t { kOpen, kData, kError, kClose };

  explicit CloseOrderChecker(const CloseOrderPolicy& policy = {}) : policy_(policy) {}

  // A connection is any number that no other open one has.
  void Delivered(uint32_t connection, Event event);
  // Whoever asked for it, this connection has to get its CLOSE by the end of the next poll.
  void Ended(uint32_t connection);
  void Polled();

 private:
  struct Open {
    bool failed = false;
    bool ended = false;
  };

  CloseOrderPolicy policy_;
  std::map<uint32_t, Open> open_;
};

// Waits follow the curve, keep to its cap, and start again after a success.
class BackoffChecker final : public Checker {
 public:
  explicit BackoffChecker(const BackoffPromise& policy);
  ~BackoffChecker();

  // After a failure, it chose to wait this long.
  void Waits(Duration wait);
  void Succeeded();

 private:
  BackoffPromise policy_;
  std::unique_ptr<shadow::BackoffCheck> check_;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_INVARIANTS_CHECKERS_H_
