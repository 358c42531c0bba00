// When a client must ping, and when it should give the server up.

#ifndef DEJANET_CORE_CLIENT_KEEPALIVE_H_
#define DEJANET_CORE_CLIENT_KEEPALIVE_H_

#include <algorithm>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"

namespace dejanet::mqtt {

// It pings after an interval with nothing sent, and also after one with nothing heard: a client
// that only publishes at QoS 0 would otherwise never notice a dead link.
class Keepalive {
 public:
  enum class Due { kNothing, kPing, kTimeout };

  // Off, as it is with an interval of zero.
  Keepalive() = default;
  Keepalive(Time now, Duration interval)
      : interval_(interval == Duration::zero() ? kForever : interval) {
    OnSent(now);
    OnHeard(now);
  }

  Time deadline() const { return std::min(send_by_, hear_by_); }

  void OnSent(Time now) { send_by_ = IntervalAfter(now); }
  void OnHeard(Time now) {
    hear_by_ = IntervalAfter(now);
    pinged_ = false;
  }

  // After kPing the caller sends PINGREQ, which the server has `timeout` to answer.
  Due Poll(Time now, Duration timeout) {
    // If the clock went back, nothing waits longer than it would from scratch.
    send_by_ = std::min(send_by_, IntervalAfter(now));
    hear_by_ = std::min(hear_by_, pinged_ ? After(now, timeout) : IntervalAfter(now));
    if (now < deadline()) return Due::kNothing;
    if (pinged_ && now >= hear_by_) return Due::kTimeout;
    if (!pinged_) hear_by_ = After(now, timeout);
    pinged_ = true;
    OnSent(now);
    return Due::kPing;
  }

  void Encode(StateEncoder& out) const { out.Add(interval_, send_by_, hear_by_, pinged_); }

 private:
  Time IntervalAfter(Time now) const {
    return interval_ == kForever ? kNever : After(now, interval_);
  }

  Duration interval_ = kForever;
  Time send_by_ = kNever;
  Time hear_by_ = kNever;
  bool pinged_ = false;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_KEEPALIVE_H_
