// The guest's clocks, sleeps and timers. Times are nanoseconds of its monotonic clock.

#ifndef DEJANET_SIM_GUEST_SHIM_CLOCK_H_
#define DEJANET_SIM_GUEST_SHIM_CLOCK_H_

#include <sys/time.h>

#include <cstdint>
#include <ctime>

#include "dejanet/sim/guest/shim/kernel.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {

using guest::kNoDeadline;

inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1'000'000'000;

inline int64_t Now() { return mailbox->header.now; }
int64_t ReadClock(clockid_t clock);

// These stop at kNoDeadline.
int64_t After(int64_t duration);
int64_t NanosOf(const timespec& time);
int64_t NanosOf(const timeval& time);
int64_t WhenItReads(clockid_t clock, const timespec& reading);

// Null means never.
template <class Timeout>
int64_t DeadlineOf(const Timeout* timeout) {
  return timeout != nullptr ? After(NanosOf(*timeout)) : kNoDeadline;
}

timespec TimespecOf(int64_t nanos);
timeval TimevalOf(int64_t nanos);
int64_t LeftUntil(int64_t deadline);

class Timer {
 public:
  // kNoDeadline stops it.
  void Set(int64_t deadline, int64_t interval);
  int64_t left() const { return deadline_ == kNoDeadline ? 0 : LeftUntil(deadline_); }
  int64_t interval() const { return interval_; }

  // Fires those that are due, and gives the next deadline.
  static int64_t FireAll();

 protected:
  ~Timer() = default;  // Stop it first.

 private:
  virtual void Fire(uint64_t expirations) = 0;

  int64_t deadline_ = kNoDeadline;
  int64_t interval_ = 0;
};

Word GetTime(clockid_t clock, timespec* out);
Word GetTimeOfDay(timeval* out);
Word GetSeconds(time_t* out);
Word Sleep(clockid_t clock, int flags, const timespec* time, timespec* left);
Word SetIntervalTimer(int which, const itimerval* value, itimerval* old);
Word SetAlarm(unsigned seconds);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_CLOCK_H_
