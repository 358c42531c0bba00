// epoll with a timeout on the clock that counts suspended time, and a wake from other threads.

#ifndef DEJANET_CORE_POSIX_POLLER_H_
#define DEJANET_CORE_POSIX_POLLER_H_

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "dejanet/core/base/time.h"
#include "dejanet/core/posix/descriptor.h"

namespace dejanet {

Time BootTime();

class Poller {
 public:
  // The key of the poller's own events, which callers skip.
  static constexpr uint64_t kOwnKey = UINT64_MAX;

  // False, with errno set, if the process is out of descriptors.
  bool Open();

  // Changes the events of `fd`. With none it leaves the set, since epoll reports a hang-up unasked.
  bool Change(int fd, uint32_t from, uint32_t to, uint64_t key);
  // Lets go of `held`, if any, meanwhile.
  std::span<const epoll_event> Wait(Duration timeout, std::recursive_mutex* held);
  // Safe in a signal handler. Makes a system call only if it has a sleeping Wait() to end.
  void Wake();

 private:
  enum class State : uint8_t { kAwake, kWoken, kAsleep };

  void RingWithin(Duration timeout);

  Descriptor epoll_;
  Descriptor wake_;
  Descriptor timer_;
  Time rings_at_ = Time::min();
  std::atomic<State> state_ = State::kAwake;
  std::array<epoll_event, 1024> events_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_POLLER_H_
