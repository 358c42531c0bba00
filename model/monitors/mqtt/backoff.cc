#include "dejanet/model/monitors/mqtt/backoff.h"

#include <algorithm>
#include <chrono>

#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

Duration Scaled(Duration duration, uint64_t numerator, uint64_t denominator = 1) {
  const __int128 scaled = __int128{duration.count()} * numerator / denominator;
  return Duration(static_cast<int64_t>(std::min<__int128>(scaled, kForever.count())));
}

Duration CapOf(const BackoffPromise& promise) {
  return promise.max > Duration::zero() ? promise.max : kForever;
}

Duration Curve(const BackoffPromise& promise, uint64_t failures) {
  const Duration base = promise.base > Duration::zero() ? promise.base : std::chrono::seconds(1);
  if (promise.doubling) {
    return std::min(Scaled(base, uint64_t{1} << std::min<uint64_t>(failures, 63)), CapOf(promise));
  }
  const Duration linear = Scaled(base, failures + 1);
  return std::min(promise.quadratic ? Scaled(linear, failures + 1) : linear, CapOf(promise));
}

}  // namespace

void BackoffCheck::AttemptStarted(const Report& report, const BackoffPromise& promise,
                                  Duration slack) {
  if (!waiting_) return;
  const Duration waited = report.now - since_;
  if (earliest_ > Duration::zero() && waited < earliest_ - promise.blur) {
    report.Broken(kBackoffTooShort, "reconnected after ", waited,
                  ", but its backoff calls for at least ", earliest_);
  }
  JudgeLateness(report, "reconnected after ", promise, slack);
  waiting_ = refused_ = false;
}

void BackoffCheck::ExpectPatience(Time now, Duration timeout) {
  if (patient_until_ == Time::min()) patient_until_ = After(now, timeout) - kTick;
}

void BackoffCheck::AttemptAbandoned(const Report& report) const {
  if (report.now >= patient_until_) return;
  report.Broken(kNeedlessDisconnect.Because("connecting"), "gave up connecting ",
                patient_until_ + kTick - report.now, " before its timeout");
}

void BackoffCheck::ConnackRead(bool accepted) {
  refused_ = !accepted;
  if (!accepted) return;
  failures_ = 0;
  counted_ = true;
}

void BackoffCheck::AttemptEnded(Time now, const BackoffPromise& promise) {
  patient_until_ = Time::min();
  if (waiting_) return;
  waiting_ = true;
  since_ = now;
  const Duration wait = Curve(promise, failures_);
  const uint64_t below = std::min(promise.jitter_below_percent, 100U);
  earliest_ = Scaled(counted_ ? wait : Curve(promise, 0), 100 - below, 100);
  latest_ = CapOf(promise);
  if (counted_) {
    latest_ = std::min(latest_, Scaled(wait, uint64_t{100} + promise.jitter_above_percent, 100));
  }
  if (wait < CapOf(promise)) ++failures_;
}

void BackoffCheck::LookupFailed(Time now, const BackoffPromise& promise) {
  const bool within_attempt = patient_until_ != Time::min();
  if (within_attempt) return;
  StartUncounted();
  AttemptEnded(now, promise);
  earliest_ = Duration::zero();
}

void BackoffCheck::ClockStepped() {
  patient_until_ = Time::min();
  earliest_ = Duration::zero();
  latest_ = kForever;
}

void BackoffCheck::Settled(const Report& report, const BackoffPromise& promise,
                           Duration slack) const {
  if (waiting_ && !refused_) JudgeLateness(report, "has not reconnected after ", promise, slack);
}

void BackoffCheck::Encode(StateEncoder& out, Duration slack) const {
  out.Add(failures_, waiting_, counted_, refused_, std::max(patient_until_, out.now()));
  if (!waiting_) return;
  // Once a bound has passed, it no longer matters by how much.
  out.Add(std::max(After(since_, earliest_), out.now()),
          std::max(After(After(since_, latest_), slack), out.now() - Duration(1)));
}

void BackoffCheck::JudgeLateness(const Report& report, const char* verb,
                                 const BackoffPromise& promise, Duration slack) const {
  if (report.now <= After(After(since_, latest_), slack)) return;
  report.Broken(kBackoffTooLong, verb, report.now - since_, ", but its backoff calls for at most ",
                latest_, latest_ == promise.max ? ", its cap" : "");
}

}  // namespace dejanet::shadow
