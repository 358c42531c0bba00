#include "dejanet/core/posix/poller.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "dejanet/core/base/check.h"

namespace dejanet {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

Time BootTime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return Time(Duration(now.tv_sec * kNanosPerSecond + now.tv_nsec));
}

bool Poller::Open() {
  epoll_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  wake_ = Descriptor(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
  timer_ = Descriptor(timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC));
  // Edge-triggered, so that neither ever has to be read.
  return epoll_.valid() && wake_.valid() && timer_.valid() &&
         Change(wake_.get(), 0, EPOLLIN | EPOLLET, kOwnKey) &&
         Change(timer_.get(), 0, EPOLLIN | EPOLLET, kOwnKey);
}

bool Poller::Change(int fd, uint32_t from, uint32_t to, uint64_t key) {
  if (from == to) return true;
  epoll_event event{.events = to, .data = {.u64 = key}};
  const int operation = from == 0 ? EPOLL_CTL_ADD : to == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  return epoll_ctl(epoll_.get(), operation, fd, &event) == 0;
}

// A timer that is set to ring sooner is left alone: one early return costs less than a system
// call before every wait.
void Poller::RingWithin(Duration timeout) {
  const Time now = BootTime();
  const Time deadline = After(now, timeout);
  if (deadline == kNever || (now < rings_at_ && rings_at_ <= deadline)) return;
  rings_at_ = deadline;
  const itimerspec setting{
      .it_value = {Nanos(deadline) / kNanosPerSecond, Nanos(deadline) % kNanosPerSecond}};
  DEJANET_CHECK(timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr) == 0);
}

std::span<const epoll_event> Poller::Wait(Duration timeout, std::recursive_mutex* held) {
  const bool sleeps =
      timeout > Duration::zero() && state_.exchange(State::kAsleep) != State::kWoken;
  if (sleeps) RingWithin(timeout);
  if (held != nullptr) held->unlock();
  const int count =
      epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), sleeps ? -1 : 0);
  DEJANET_CHECK(count >= 0 || errno == EINTR);
  if (held != nullptr) held->lock();
  // An exchange, so that this thread sees what the waker wrote before it woke us.
  state_.exchange(State::kAwake);
  return std::span(events_).first(std::max(count, 0));
}

void Poller::Wake() {
  if (state_.exchange(State::kWoken) == State::kAsleep) eventfd_write(wake_.get(), 1);
}

}  // namespace dejanet
