#include "dejanet/sim/guest/kernel/identity.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "dejanet/sim/guest/kernel/clock.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/model.h"
#include "dejanet/sim/name.h"

namespace dejanet::shim {
namespace {

std::optional<uint64_t> entropy;

// The C library draws a key at its first allocation. Were that the seed's, no program could be
// copied from an original.
Word GetRandom(std::span<char> out, int flags) {
  const bool is_key = out.size() == sizeof(uint64_t) && flags == GRND_NONBLOCK;
  if (!is_key || std::exchange(self->process->has_drawn_key, true)) return FillRandom(out);
  std::ranges::fill(out, '\x5a');
  return std::ssize(out);
}

Word Name(utsname& names) {
  names = {"Linux", "", "6.1.0", "#1 SMP", "x86_64"};
  std::ranges::copy(Header().host_name, names.nodename);
  return 0;
}

// The limit on open files is the table's, and the rest are the real process's.
Word Limit(int resource, const rlimit* limit, rlimit* old) {
  if (resource != RLIMIT_NOFILE) return Real(SYS_prlimit64, 0, resource, limit, old);
  DescriptorTable& table = *self->process->descriptors;
  const rlimit before{table.limit, guest::kMostSockets};
  if (limit != nullptr) {
    if (limit->rlim_cur > limit->rlim_max) return -EINVAL;
    if (limit->rlim_max > guest::kMostSockets) return -EPERM;
    table.limit = limit->rlim_cur;
  }
  if (old != nullptr) *old = before;
  return 0;
}

Word ControlProcess(const Call& call) {
  switch (static_cast<int>(call.arguments[0])) {
    case PR_SET_NAME:
    case PR_GET_NAME:
    case PR_GET_DUMPABLE:
      return Real(call);
    case PR_SET_DUMPABLE:
    case PR_SET_PDEATHSIG:
    case PR_SET_PTRACER:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_TIMERSLACK:
    case PR_SET_KEEPCAPS:
    case PR_SET_THP_DISABLE:
    case PR_CAPBSET_READ:
      return 0;
    default:
      return -EINVAL;
  }
}

// Each id must be the one that it has, or -1.
Word ChangeUser(const Call& call, int count) {
  const auto is_own = [](int id) { return id == kUser || id == -1; };
  return std::all_of(call.arguments.begin(), call.arguments.begin() + count, is_own) ? 0 : -EPERM;
}

}  // namespace

Word FillRandom(std::span<char> out) {
  if (!entropy) entropy = Ask(Op::kDrawEntropy);
  for (char& byte : out) byte = static_cast<char>(Mix(++*entropy, 1) >> 32);
  return std::ssize(out);
}

Answer ServeIdentity(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_getrandom:
      return GetRandom({static_cast<char*>(a), static_cast<size_t>(b.word)}, c);
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
      return kUser;
    case SYS_getresuid:
    case SYS_getresgid:
      for (uid_t* id : std::initializer_list<uid_t*>{a, b, c}) *id = kUser;
      return 0;
    case SYS_setuid:
    case SYS_setgid:
      return ChangeUser(call, 1);
    case SYS_setreuid:
    case SYS_setregid:
      return ChangeUser(call, 2);
    case SYS_setresuid:
    case SYS_setresgid:
      return ChangeUser(call, 3);
    case SYS_setgroups:
    case SYS_chroot:
    case SYS_capset:
      return -EPERM;
    case SYS_capget:
      if (__user_cap_data_struct* none = b) none[0] = none[1] = {};
      return 0;
    case SYS_uname:
      return Name(*static_cast<utsname*>(a));
    case SYS_sysinfo:
      *static_cast<struct sysinfo*>(a) = {.uptime = Now() / kSecond,
                                          .totalram = kMemorySize,
                                          .freeram = kMemorySize / 2,
                                          .procs = 1,
                                          .mem_unit = 1};
      return 0;
    case SYS_prlimit64:
      return Limit(b, c, d);
    case SYS_getrlimit:
      return Limit(a, nullptr, b);
    case SYS_setrlimit:
      return Limit(a, b, nullptr);
    case SYS_prctl:
      return ControlProcess(call);
    case SYS_sched_getaffinity:  // One CPU.
      *static_cast<uint64_t*>(c) = 1;
      return sizeof(uint64_t);
    case SYS_getcpu:
      for (unsigned* number : std::initializer_list<unsigned*>{a, b}) {
        if (number != nullptr) *number = 0;
      }
      return 0;
    case SYS_sched_getparam:
      *static_cast<int*>(b) = 0;
      return 0;
    case SYS_getpriority:
      return 20;  // It stands for a niceness of 0.
    case SYS_sched_get_priority_min:
    case SYS_sched_get_priority_max:
    case SYS_umask:
      return Real(call);
    // These would change nothing that a guest can see.
    case SYS_getgroups:
    case SYS_sched_getscheduler:
    case SYS_sched_setscheduler:
    case SYS_sched_setparam:
    case SYS_sched_setaffinity:
    case SYS_setpriority:
    case SYS_set_robust_list:
    case SYS_mlock:
    case SYS_mlock2:
    case SYS_mlockall:
    case SYS_munlock:
    case SYS_munlockall:
      return 0;
    default:
      return std::nullopt;
  }
}

}  // namespace dejanet::shim
