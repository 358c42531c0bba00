#include "dejanet/sim/guest/shim/clock.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <vector>

#include "dejanet/sim/guest/shim/signals.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

class Alarm final : public Timer {
  void Fire(uint64_t /*expirations*/) override { RaiseInProcess(SIGALRM); }
};

constinit Immortal<std::vector<Timer*>> running_timers;
constinit Alarm alarm_timer;

int64_t Sum(int64_t a, int64_t b) { return b > kNoDeadline - a ? kNoDeadline : a + b; }

int64_t NanosOf(int64_t seconds, int64_t nanos) {
  if (seconds < 0 || nanos < 0) return 0;
  return seconds < kNoDeadline / kSecond ? Sum(seconds * kSecond, nanos) : kNoDeadline;
}

}  // namespace

// The clocks of CPU time read as the monotonic one does.
int64_t ReadClock(clockid_t clock) {
  const bool wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                    clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
  return Now() + (wall ? mailbox->header.wall_offset : 0);
}

int64_t After(int64_t duration) { return Sum(Now(), duration); }
int64_t NanosOf(const timespec& time) { return NanosOf(time.tv_sec, time.tv_nsec); }
int64_t NanosOf(const timeval& time) { return NanosOf(time.tv_sec, time.tv_usec * 1000); }

int64_t WhenItReads(clockid_t clock, const timespec& reading) {
  return After(std::max<int64_t>(NanosOf(reading) - ReadClock(clock), 0));
}

timespec TimespecOf(int64_t nanos) { return {nanos / kSecond, nanos % kSecond}; }
timeval TimevalOf(int64_t nanos) { return {nanos / kSecond, nanos % kSecond / 1000}; }
int64_t LeftUntil(int64_t deadline) { return std::max<int64_t>(deadline - Now(), 0); }

void Timer::Set(int64_t deadline, int64_t interval) {
  std::erase(*running_timers, this);
  deadline_ = deadline;
  interval_ = interval;
  if (deadline != kNoDeadline) running_timers->push_back(this);
}

int64_t Timer::FireAll() {
  int64_t next = kNoDeadline;
  for (Timer* timer : *running_timers) {
    if (const int64_t late = Now() - timer->deadline_; late >= 0) {
      const int64_t interval = timer->interval_;
      timer->deadline_ = interval == 0 ? kNoDeadline : After(interval - late % interval);
      timer->Fire(interval == 0 ? 1 : 1 + late / interval);
    }
    next = std::min(next, timer->deadline_);
  }
  return next;
}

Word GetTime(clockid_t clock, timespec* out) {
  *out = TimespecOf(ReadClock(clock));
  return 0;
}

Word GetTimeOfDay(timeval* out) {
  if (out != nullptr) *out = TimevalOf(ReadClock(CLOCK_REALTIME));
  return 0;
}

Word GetSeconds(time_t* out) {
  const time_t seconds = ReadClock(CLOCK_REALTIME) / kSecond;
  if (out != nullptr) *out = seconds;
  return seconds;
}

Word Sleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= kSecond) return -EINVAL;
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const int64_t deadline = absolute ? WhenItReads(clock, *time) : DeadlineOf(time);
  if (Await([] { return false; }, deadline) == -ETIMEDOUT) return 0;
  if (left != nullptr && !absolute) *left = TimespecOf(LeftUntil(deadline));
  return -EINTR;
}

Word SetIntervalTimer(int which, const itimerval* value, itimerval* old) {
  if (which != ITIMER_REAL) GiveUpOnCall("the interval timer of CPU time", which);
  if (old != nullptr) *old = {TimevalOf(alarm_timer.interval()), TimevalOf(alarm_timer.left())};
  if (value == nullptr) return 0;
  const int64_t delay = NanosOf(value->it_value);
  alarm_timer.Set(delay == 0 ? kNoDeadline : After(delay), NanosOf(value->it_interval));
  return 0;
}

Word SetAlarm(unsigned seconds) {
  const int64_t left = alarm_timer.left();
  alarm_timer.Set(seconds == 0 ? kNoDeadline : After(seconds * kSecond), 0);
  return (left + kSecond - 1) / kSecond;
}

}  // namespace dejanet::shim
