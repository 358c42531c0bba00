#include "dejanet/model/monitors/mqtt/meter.h"

#include <algorithm>
#include <utility>

namespace dejanet::shadow {
namespace {

using Units = unsigned __int128;

Units Refilled(Units level, Units per_nanosecond, Duration elapsed, Units ceiling) {
  Units gain = 0;
  if (__builtin_mul_overflow(per_nanosecond, static_cast<Units>(elapsed.count()), &gain)) {
    return ceiling;
  }
  return std::min(level + std::min(gain, ceiling), ceiling);
}

}  // namespace

void Meter::Update(RatePromise rate, Time now) {
  if (rate.burst == 0) rate.burst_period = RatePromise().burst_period;
  if (rate.tokens == 0 || std::max(rate.tokens, rate.burst) > kPracticallyUnlimited) rate = {};
  if (rate == rate_) return;
  rate_ = rate;
  batch_ = {.time = now, .spoilt = true};
  updated_ = now;
  most_ = UnitsOf(rate.tokens + rate.burst + unanswered_);
  least_ = UnitsOf(rate.tokens);
  least_burst_ = rate.burst;
  in_debt_ = false;
  until_sure_grant_ = rate.burst_period;
  const auto burst_period = static_cast<Units>(rate.burst_period.count());
  most_refill_ =
      Units{rate.tokens} * kFineness + (UnitsOf(rate.burst) + burst_period - 1) / burst_period;
}

bool Meter::Request(uint64_t amount, Time now) {
  Advance(now);
  // After a step back, the party cannot tell how much time has passed until it reads its clock.
  if (std::exchange(clock_stepped_, false)) DoubtReserves(now);
  if (batch_.time != now || unanswered_ == 0) batch_ = {now, least_, least_burst_};
  batch_.amount += amount;
  unanswered_ += amount;
  return !limited() || Take(amount);
}

// Lowers the least that can be left. Returns whether that covered the amount.
bool Meter::Take(uint64_t amount) {
  if (least_ >= UnitsOf(amount)) {
    least_ -= UnitsOf(amount);
    return !in_debt_;
  }
  const auto shortfall = amount - static_cast<uint64_t>(least_ / UnitsOf(1));
  const bool covered = shortfall <= least_burst_;
  least_ = 0;
  least_burst_ = covered ? least_burst_ - shortfall : 0;
  until_sure_grant_ = rate_.burst_period;
  return covered && !in_debt_;
}

bool Meter::Admit(uint64_t amount, Time now) {
  Withdraw(amount, now);
  if (!limited()) return true;
  // A request that the pools could never cover passes once they are full.
  const Units cost = UnitsOf(std::min(amount, rate_.tokens + rate_.burst));
  const bool possible = cost <= most_;
  most_ -= std::min(cost, most_);
  return possible;
}

void Meter::Withdraw(uint64_t amount, Time now) {
  Advance(now);
  unanswered_ -= amount;
}

// Once time has passed, a refill may have made up for the request already.
void Meter::Refuse(uint64_t amount, Time asked, Time now) {
  Withdraw(amount, now);
  if (!limited() || asked != now || batch_.time != now || batch_.spoilt) return;
  batch_.amount -= amount;
  least_ = batch_.least;
  least_burst_ = batch_.least_burst;
  Take(batch_.amount);
}

void Meter::DoubtReserves(Time now) {
  Advance(now);
  batch_ = {.time = now, .spoilt = true};
  least_ = 0;
  least_burst_ = 0;
  until_sure_grant_ = rate_.burst_period;
}

void Meter::ClockStepped(Time now) {
  updated_ = now;
  clock_stepped_ = true;
  DoubtReserves(now);
  most_ = Ceiling();
}

void Meter::Encode(StateEncoder& out) const {
  out.Add(rate_.tokens, unanswered_);
  if (!limited()) return;
  Meter meter = *this;
  meter.Advance(out.now());
  out.Add(clock_stepped_, rate_.period, rate_.burst, rate_.burst_period, in_debt_,
          meter.least_burst_, rate_.burst == 0 ? Duration::zero() : meter.until_sure_grant_);
  const Batch batch = unanswered_ > 0 && batch_.time == out.now() ? batch_ : Batch();
  out.Add(batch.least_burst, batch.amount, batch.spoilt);
  for (const Units level : {meter.most_, meter.least_, batch.least}) {
    out.Add(static_cast<uint64_t>(level >> 64), static_cast<uint64_t>(level));
  }
}

Meter::Units Meter::UnitsOf(uint64_t tokens) const {
  return Units{tokens} * static_cast<Units>(rate_.period.count()) * kFineness;
}

void Meter::Advance(Time now) {
  if (!limited()) return;
  const Duration elapsed = std::max(now - updated_, Duration::zero());
  updated_ = now;
  most_ = Refilled(most_, most_refill_, elapsed, Ceiling());
  least_ = Refilled(least_, Units{rate_.tokens} * kFineness, elapsed, UnitsOf(rate_.tokens));
  until_sure_grant_ -= std::min(elapsed, until_sure_grant_);
  if (until_sure_grant_ == Duration::zero()) least_burst_ = rate_.burst;
}

}  // namespace dejanet::shadow
