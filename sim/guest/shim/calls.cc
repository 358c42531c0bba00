#include "dejanet/sim/guest/shim/calls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/descriptors.h"
#include "dejanet/sim/guest/shim/files.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/pipes.h"
#include "dejanet/sim/guest/shim/polling.h"
#include "dejanet/sim/guest/shim/signals.h"
#include "dejanet/sim/guest/shim/sockets.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

// Each family gives nothing for a call that is not one of its own.
using Answer = std::optional<Word>;

constexpr Word kUser = 1000;  // Never root, or a server would try to become somebody else.

int64_t AfterMilliseconds(int timeout) {
  return timeout < 0 ? kNoDeadline : After(timeout * kMillisecond);
}

Answer ServeTransfer(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  const iovec one{b, c};
  const msghdr* message = b;
  const bool real = Find(a) == nullptr;
  switch (call.number) {
    case SYS_read:
      return real ? Kernel(call) : Receive(a, {&one, 1}, 0);
    case SYS_write:
      return real ? Kernel(call) : Send(a, {&one, 1}, 0);
    case SYS_readv:
      return real ? Kernel(call)
                  : Receive(a, {static_cast<const iovec*>(one.iov_base), one.iov_len}, 0);
    case SYS_writev:
      return real ? Kernel(call)
                  : Send(a, {static_cast<const iovec*>(one.iov_base), one.iov_len}, 0);
    case SYS_recvfrom:
      if (socklen_t* address_size = f; e.word != 0) *address_size = 0;
      return real ? -ENOTSOCK : Receive(a, {&one, 1}, d);
    case SYS_sendto:
      return real ? -ENOTSOCK : Send(a, {&one, 1}, d);
    case SYS_recvmsg: {
      msghdr* header = b;
      header->msg_controllen = header->msg_namelen = header->msg_flags = 0;
      return real ? -ENOTSOCK : Receive(a, {header->msg_iov, header->msg_iovlen}, c);
    }
    case SYS_sendmsg:
      if (message->msg_controllen != 0) GiveUp("sent ancillary data, which is not simulated");
      return real ? -ENOTSOCK : Send(a, {message->msg_iov, message->msg_iovlen}, c);
    default:
      return std::nullopt;
  }
}

template <class Timeout>
Word SelectFor(const Call& call, Timeout (*convert)(int64_t)) {
  const auto& [count, reading, writing, urgent, time, mask] = call.arguments;
  Timeout* timeout = time;
  const int64_t deadline = DeadlineOf(timeout);
  const Word result = Select(count, reading, writing, urgent, deadline);
  if (timeout != nullptr) *timeout = convert(LeftUntil(deadline));
  return result;
}

Answer ServePolling(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  pollfd* requests = a;
  const size_t count = b;
  switch (call.number) {
    case SYS_poll:
      return Poll({requests, count}, AfterMilliseconds(c));
    case SYS_ppoll:
      BlockDuringCall(d);
      return Poll({requests, count}, DeadlineOf<timespec>(c));
    case SYS_select:
      return SelectFor(call, TimevalOf);
    case SYS_pselect6:
      if (const uint64_t** mask = f) BlockDuringCall(*mask);
      return SelectFor(call, TimespecOf);
    case SYS_epoll_create:
      return OpenEpoll(0);
    case SYS_epoll_create1:
      return OpenEpoll(a);
    case SYS_epoll_ctl:
      return ControlEpoll(a, b, c, d);
    case SYS_epoll_pwait:
      BlockDuringCall(e);
      [[fallthrough]];
    case SYS_epoll_wait:
      return AwaitEpoll(a, b, c, AfterMilliseconds(d));
    case SYS_epoll_pwait2:
      BlockDuringCall(e);
      return AwaitEpoll(a, b, c, DeadlineOf<timespec>(d));
    default:
      return std::nullopt;
  }
}

Answer ServeTime(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_clock_gettime:
      return GetTime(a, b);
    case SYS_gettimeofday:
      return GetTimeOfDay(a);
    case SYS_time:
      return GetSeconds(a);
    case SYS_nanosleep:
      return Sleep(CLOCK_MONOTONIC, 0, a, b);
    case SYS_clock_nanosleep:
      return Sleep(a, b, c, d);
    case SYS_alarm:
      return SetAlarm(a);
    case SYS_setitimer:
      return SetIntervalTimer(a, b, c);
    case SYS_getitimer:
      return SetIntervalTimer(a, nullptr, b);
    case SYS_timerfd_create:
      return OpenTimer(a, b);
    case SYS_timerfd_settime:
      return SetTimer(a, b, c, d);
    case SYS_timerfd_gettime:
      return SetTimer(a, 0, nullptr, b);
    case SYS_times:
      if (tms* used = a) *used = {};
      return Now() / (10 * kMillisecond);
    case SYS_getrusage:
      if (rusage* used = b) *used = {};
      return 0;
    default:
      return std::nullopt;
  }
}

Answer ServeThreadsAndSignals(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_futex:
      return Futex(a, b, c, d);
    case SYS_sched_yield:
      return Yield();
    case SYS_exit:
      ExitThread(a);
    case SYS_clone3:
      return -ENOSYS;  // The C library then tries clone(), whose flags the filter can see.
    case SYS_rt_sigaction:
      return SetSignalAction(a, b, c);
    case SYS_rt_sigprocmask:
      return ChangeSignalMask(a, b, c);
    case SYS_rt_sigsuspend:
      return SuspendUntilSignal(a);
    case SYS_pause:
      return SuspendUntilSignal(nullptr);
    case SYS_rt_sigtimedwait:
      return TakeSignal(a, b, c);
    case SYS_kill:
      return SignalProcess(a, b);
    case SYS_tkill:
      return SignalThread(a, b);
    case SYS_tgkill:
      return SignalThread(b, c);
    default:
      return std::nullopt;
  }
}

template <class Use>
Word WithSocket(int descriptor, const Use& use) {
  const std::shared_ptr<Description> description = Hold(descriptor);
  if (description != nullptr && description->AsSocket() != nullptr)
    return use(*description->AsSocket());
  return Kernel(SYS_fcntl, descriptor, F_GETFD) < 0 ? -EBADF : -ENOTSOCK;
}

Answer ServeSockets(const Call& call) {
  const Argument a = call.arguments[0];
  const Argument b = call.arguments[1];
  const Argument c = call.arguments[2];
  const Argument d = call.arguments[3];
  const Argument e = call.arguments[4];
  const sockaddr_in* address = b;
  switch (call.number) {
    case SYS_socket:
      return OpenSocket(a, b, c);
    case SYS_socketpair:
      return OpenSocketPair(b, d);
    case SYS_bind:
      return WithSocket(a, [&](Socket& socket) { return socket.Bind(*address); });
    case SYS_listen:
      return WithSocket(a, [&](Socket& socket) { return socket.Listen(); });
    case SYS_accept:
      return WithSocket(a, [&](Socket& socket) { return socket.Accept(b, c, 0); });
    case SYS_accept4:
      return WithSocket(a, [&](Socket& socket) { return socket.Accept(b, c, d); });
    case SYS_connect:
      return WithSocket(a, [&](Socket& socket) { return socket.Connect(*address); });
    case SYS_shutdown:
      return WithSocket(a, [&](Socket& socket) { return socket.Shutdown(b); });
    case SYS_getsockname:
    case SYS_getpeername:
      return WithSocket(
          a, [&](Socket& socket) { return socket.GetName(call.number == SYS_getpeername, b, c); });
    case SYS_setsockopt:
      return WithSocket(a, [&](Socket& socket) { return socket.SetOption(b, c, d, e); });
    case SYS_getsockopt:
      return WithSocket(a, [&](Socket& socket) { return socket.GetOption(b, c, d, e); });
    default:
      return std::nullopt;
  }
}

Answer ServeFiles(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_open:
      return OpenFile(AT_FDCWD, a, b, c);
    case SYS_creat:
      return OpenFile(AT_FDCWD, a, O_CREAT | O_WRONLY | O_TRUNC, b);
    case SYS_openat:
      return OpenFile(a, b, c, d);
    case SYS_close:
      return Close(a);
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3:
      return Duplicate(call);
    case SYS_fcntl:
      return Control(call);
    case SYS_ioctl:
      return ControlDevice(call);
    case SYS_pipe:
      return OpenPipe(a, 0);
    case SYS_pipe2:
      return OpenPipe(a, b);
    case SYS_eventfd:
      return OpenCounter(a, 0);
    case SYS_eventfd2:
      return OpenCounter(a, b);
    case SYS_getcwd:
      return GetWorkingFolder(a, b);
    case SYS_fsync:
    case SYS_fdatasync:
      return 0;  // The folder loses nothing in any case.
    case SYS_chdir:
    case SYS_fchdir:
    case SYS_chmod:
    case SYS_fchmod:
    case SYS_fchmodat:
    case SYS_flock:
    case SYS_memfd_create:
    case SYS_mmap:
    case SYS_madvise:
    case SYS_link:
    case SYS_linkat:
    case SYS_mkdir:
    case SYS_mkdirat:
    case SYS_rename:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_rmdir:
    case SYS_symlink:
    case SYS_symlinkat:
    case SYS_truncate:
    case SYS_unlink:
    case SYS_unlinkat:
    case SYS_utimensat:
      LeaveOriginal();
      return Kernel(call);
    default:
      return std::nullopt;
  }
}

Answer ServeIdentity(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_getrandom:
      return FillRandom({static_cast<char*>(a), static_cast<size_t>(b.word)});
    case SYS_getpid:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_setsid:
    case SYS_getpgrp:
      return mailbox->header.process_id;
    case SYS_gettid:
      return self->id;
    case SYS_getppid:
      return 1;
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
      return kUser;
    case SYS_getgroups:
      return 0;
    case SYS_uname: {
      const Word result = Kernel(call);
      if (utsname* names = a) std::ranges::copy(mailbox->header.host_name, names->nodename);
      return result;
    }
    case SYS_sched_getaffinity: {  // One CPU.
      uint64_t* cpus = c;
      *cpus = 1;
      return sizeof(*cpus);
    }
    default:
      return std::nullopt;
  }
}

Word Dispatch(const Call& call) {
  for (const auto family : {ServeTransfer, ServePolling, ServeTime, ServeThreadsAndSignals,
                            ServeSockets, ServeFiles, ServeIdentity}) {
    if (const Answer answer = family(call)) return *answer;
  }
  for (;;) Ask(Op::kUnknownCall, 0, call.number);
}

// Whatever SA_RESTART says, the rest give EINTR.
bool CanRestart(const Call& call) {
  constexpr Word kRestartable[] = {SYS_read,   SYS_readv,  SYS_recvfrom, SYS_recvmsg, SYS_write,
                                   SYS_writev, SYS_sendto, SYS_sendmsg,  SYS_accept,  SYS_accept4};
  return std::ranges::count(kRestartable, call.number) > 0;
}

}  // namespace

// Handlers run here, with nothing left to clean up, because they may jump or unwind out.
Word Serve(const Call& call) {
  if (self == nullptr) {
    // A new thread sets its mask on the way to its start routine.
    if (call.number == SYS_rt_sigprocmask) return 0;
    GiveUp("has a thread that pthread_create() did not start, which cannot be scheduled");
  }
  Checkpoint();
  for (;;) {
    const Word result = Dispatch(call);
    if (!RunHandlers() || result != -EINTR || !CanRestart(call)) return result;
  }
}

}  // namespace dejanet::shim
