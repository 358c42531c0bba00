// Bounds on the tokens in a rate limiter, as seen from outside. A request is charged at some
// unknown moment between being read and being answered, so the level cannot be known exactly.

#ifndef DEJANET_MODEL_MONITORS_MQTT_METER_H_
#define DEJANET_MODEL_MONITORS_MQTT_METER_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/promise.h"

namespace dejanet::shadow {

class Meter {
 public:
  const RatePromise& rate() const { return rate_; }
  bool limited() const { return rate_.tokens != 0; }

  // Starts afresh, unless the rate is the same in effect.
  void Update(RatePromise rate, Time now);
  // The limiter started some time ago and has not been charged since.
  void AssumeIdle() { most_ = Ceiling(); }

  // A request was read. Returns whether the tokens are surely there, if it is charged at once.
  bool Request(uint64_t amount, Time now);
  // It was admitted. Returns whether the tokens can have been there.
  bool Admit(uint64_t amount, Time now);
  // Its fate will never be known.
  void Withdraw(uint64_t amount, Time now);
  // It was refused, and so took nothing. It had been read at `asked`.
  void Refuse(uint64_t amount, Time asked, Time now);

  // A request that could not be refused has passed. If oversized, it did so on credit.
  void MayOverdraw(uint64_t amount) { in_debt_ |= amount > rate_.tokens + rate_.burst; }
  // Charges may have been made at unknown times.
  void DoubtReserves(Time now);
  void ClockStepped(Time now);

  void Encode(StateEncoder& out) const;

 private:
  // A token is 1024 units for each nanosecond of the period: the regular refill is then whole,
  // and rounding the burst's up adds at most a thousandth of a token each period.
  using Units = unsigned __int128;
  static constexpr uint64_t kFineness = 1024;
  static constexpr uint64_t kPracticallyUnlimited = uint64_t{1} << 50;

  // The requests of one instant, kept so that the level can be worked out anew without one of them.
  struct Batch {
    Time time = kNever;
    Units least = 0;  // These two as they were before it.
    uint64_t least_burst = 0;
    uint64_t amount = 0;
    bool spoilt = false;  // The level has changed in some other way.
  };

  bool Take(uint64_t amount);
  Units UnitsOf(uint64_t tokens) const;
  // A burst pool may be spent just before a grant, and again just after it.
  Units Ceiling() const { return UnitsOf(rate_.tokens + 2 * rate_.burst + unanswered_); }
  void Advance(Time now);

  RatePromise rate_;
  Units most_ = 0;   // Regular and burst tokens, with those of unanswered requests.
  Units least_ = 0;  // Regular tokens.
  Units most_refill_ = 0;
  uint64_t least_burst_ = 0;
  uint64_t unanswered_ = 0;
  bool in_debt_ = false;        // Possibly, and by an unknown amount.
  bool clock_stepped_ = false;  // Since the last request.
  Duration until_sure_grant_{};
  Time updated_{};
  Batch batch_;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_METER_H_
