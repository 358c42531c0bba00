#include "dejanet/sim/host_calls.h"

#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <string>

#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"

namespace dejanet::internal {
namespace {

// False outside a task.
bool Refuse(const char* function, const char* instead) {
  Task* const task = Task::Current();
  if (task == nullptr) return false;
  task->node().sim().GiveUp("host-call",
                            std::string(task->node().name()) + " called " + function +
                                "() in a task, which would use the real machine; use " + instead +
                                ", or run the program as a guest");
  errno = ENOSYS;
  return true;
}

bool RefuseClock(const char* function) {
  return Refuse(function, "Node::Now() or dejanet_millis()");
}

bool RefuseSocket(const char* function) {
  return Refuse(function, "Task::Connect() or dejanet_connect()");
}

// In a task it does not return, or a loop around it would never end.
void RefuseWait(const char* function) {
  if (Refuse(function, "Task::Sleep() or dejanet_sleep()")) Task::Current()->Sleep(kForever);
}

}  // namespace

void LinkHostCalls() {}

}  // namespace dejanet::internal

#define DEJANET_ORIGINAL(function)                                            \
  [] {                                                                        \
    static const auto kNext =                                                 \
        reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function)); \
    return kNext;                                                             \
  }()

using dejanet::internal::RefuseClock;
using dejanet::internal::RefuseSocket;
using dejanet::internal::RefuseWait;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

unsigned sleep(unsigned seconds) {
  RefuseWait("sleep");
  return DEJANET_ORIGINAL(sleep)(seconds);
}

int usleep(useconds_t microseconds) {
  RefuseWait("usleep");
  return DEJANET_ORIGINAL(usleep)(microseconds);
}

int nanosleep(const timespec* time, timespec* left) {
  RefuseWait("nanosleep");
  return DEJANET_ORIGINAL(nanosleep)(time, left);
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  RefuseWait("clock_nanosleep");
  return DEJANET_ORIGINAL(clock_nanosleep)(clock, flags, time, left);
}

int poll(pollfd* descriptors, nfds_t count, int timeout) {
  RefuseWait("poll");
  return DEJANET_ORIGINAL(poll)(descriptors, count, timeout);
}

int select(int count, fd_set* reading, fd_set* writing, fd_set* failing, timeval* timeout) {
  RefuseWait("select");
  return DEJANET_ORIGINAL(select)(count, reading, writing, failing, timeout);
}

// These give the true time even in a task, so that a loop on the clock ends.

time_t time(time_t* out) noexcept {
  RefuseClock("time");
  return DEJANET_ORIGINAL(time)(out);
}

int gettimeofday(timeval* out, void* zone) noexcept {
  RefuseClock("gettimeofday");
  return DEJANET_ORIGINAL(gettimeofday)(out, zone);
}

int clock_gettime(clockid_t clock, timespec* out) noexcept {
  RefuseClock("clock_gettime");
  return DEJANET_ORIGINAL(clock_gettime)(clock, out);
}

int socket(int domain, int type, int protocol) noexcept {
  return RefuseSocket("socket") ? -1 : DEJANET_ORIGINAL(socket)(domain, type, protocol);
}

int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** out) {
  if (RefuseSocket("getaddrinfo")) return EAI_SYSTEM;
  return DEJANET_ORIGINAL(getaddrinfo)(name, service, hints, out);
}

hostent* gethostbyname(const char* name) {
  return RefuseSocket("gethostbyname") ? nullptr : DEJANET_ORIGINAL(gethostbyname)(name);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
