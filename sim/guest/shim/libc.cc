// Functions of the C library that the shim replaces: those that work without a system call, and
// the most frequent ones, for which a trap would be slow.

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "dejanet/sim/guest/shim/calls.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/replace.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

template <class Result, class... Arguments>
Result Direct(Word number, Arguments... arguments) {
  const Call call(number, arguments...);
  // The loader may call these before the shim has started.
  const Word result = mailbox != nullptr ? Serve(call) : Kernel(call);
  if (result >= 0) return static_cast<Result>(result);
  errno = static_cast<int>(-result);
  return -1;
}

// pthread_cancel() takes effect within these.
template <class Result, class... Arguments>
Result Cancellable(Word number, Arguments... arguments) {
  if (__libc_single_threaded != 0) return Direct<Result>(number, arguments...);
  int before = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &before);
  const auto result = Direct<Result>(number, arguments...);
  pthread_setcanceltype(before, nullptr);
  return result;
}

void OfferSwitch() {
  if (self != nullptr && __libc_single_threaded == 0) Checkpoint();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are reserved.

DEJANET_REPLACEMENT int clock_gettime(clockid_t clock, timespec* out) noexcept {
  return Direct<int>(SYS_clock_gettime, clock, out);
}

DEJANET_REPLACEMENT int gettimeofday(timeval* out, void* /*zone*/) noexcept {
  return Direct<int>(SYS_gettimeofday, out);
}

DEJANET_REPLACEMENT time_t time(time_t* out) noexcept { return Direct<time_t>(SYS_time, out); }

DEJANET_REPLACEMENT int timespec_get(timespec* out, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, out) == 0 ? base : 0;
}

DEJANET_REPLACEMENT ssize_t getrandom(void* out, size_t size, unsigned flags) {
  return Direct<ssize_t>(SYS_getrandom, out, size, flags);
}

DEJANET_REPLACEMENT ssize_t read(int descriptor, void* out, size_t size) {
  return Cancellable<ssize_t>(SYS_read, descriptor, out, size);
}

DEJANET_REPLACEMENT ssize_t write(int descriptor, const void* bytes, size_t size) {
  return Cancellable<ssize_t>(SYS_write, descriptor, bytes, size);
}

DEJANET_REPLACEMENT ssize_t recv(int descriptor, void* out, size_t size, int flags) {
  return Cancellable<ssize_t>(SYS_recvfrom, descriptor, out, size, flags);
}

DEJANET_REPLACEMENT ssize_t send(int descriptor, const void* bytes, size_t size, int flags) {
  return Cancellable<ssize_t>(SYS_sendto, descriptor, bytes, size, flags);
}

DEJANET_REPLACEMENT int epoll_ctl(int epoll, int operation, int descriptor,
                                  epoll_event* event) noexcept {
  return Direct<int>(SYS_epoll_ctl, epoll, operation, descriptor, event);
}

DEJANET_REPLACEMENT int epoll_wait(int epoll, epoll_event* out, int most, int timeout) {
  return Cancellable<int>(SYS_epoll_wait, epoll, out, most, timeout);
}

DEJANET_REPLACEMENT int sigprocmask(int how, const sigset_t* signals, sigset_t* old) noexcept {
  return Direct<int>(SYS_rt_sigprocmask, how, signals, old, sizeof(uint64_t));
}

DEJANET_REPLACEMENT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                                       void* (*routine)(void*), void* argument) noexcept {
  return CreateThread(DEJANET_ORIGINAL(pthread_create), handle, attributes, routine, argument);
}

// A free mutex needs no system call, but this is where the order of threads matters most.
DEJANET_REPLACEMENT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  OfferSwitch();
  return DEJANET_ORIGINAL(pthread_mutex_lock)(mutex);
}

DEJANET_REPLACEMENT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  const int result = DEJANET_ORIGINAL(pthread_mutex_unlock)(mutex);
  OfferSwitch();
  return result;
}

DEJANET_REPLACEMENT int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  OfferSwitch();
  return DEJANET_ORIGINAL(pthread_mutex_trylock)(mutex);
}

// Its holder cannot run while this thread spins.
DEJANET_REPLACEMENT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  OfferSwitch();
  while (pthread_spin_trylock(lock) != 0) Direct<int>(SYS_sched_yield);
  return 0;
}

// std::random_device::_M_getval() of libstdc++, which would ask the CPU.
DEJANET_REPLACEMENT unsigned DrawFromRandomDevice() __asm__("_ZNSt13random_device9_M_getvalEv");
unsigned DrawFromRandomDevice() {
  unsigned number = 0;
  Direct<ssize_t>(SYS_getrandom, &number, sizeof(number));
  return number;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace dejanet::shim
