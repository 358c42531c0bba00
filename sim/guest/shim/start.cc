// Takes a program over before any of its code runs. From then on the kernel traps every system
// call that could tell the time, wait or reach outside, so none can slip past unnoticed.

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <vector>

#include "sim/guest/shim/calls.h"
#include "sim/guest/shim/files.h"
#include "sim/guest/shim/kernel_clock.h"
#include "sim/guest/shim/link.h"
#include "sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

// They touch only the process's own memory, or files that are open already, or only look.
constexpr uint32_t kHarmless[] = {SYS_rt_sigreturn,
                                  SYS_munmap,
                                  SYS_mprotect,
                                  SYS_mremap,
                                  SYS_brk,
                                  SYS_pkey_alloc,
                                  SYS_pkey_free,
                                  SYS_pkey_mprotect,
                                  SYS_getpriority,
                                  SYS_mlock,
                                  SYS_munlock,
                                  SYS_mlock2,
                                  SYS_msync,
                                  SYS_membarrier,
                                  SYS_exit_group,
                                  SYS_rseq,
                                  SYS_set_robust_list,
                                  SYS_sigaltstack,
                                  SYS_prctl,
                                  SYS_arch_prctl,
                                  SYS_prlimit64,
                                  SYS_getrlimit,
                                  SYS_setrlimit,
                                  SYS_umask,
                                  SYS_sysinfo,
                                  SYS_capget,
                                  SYS_clock_getres,
                                  SYS_stat,
                                  SYS_lstat,
                                  SYS_fstat,
                                  SYS_newfstatat,
                                  SYS_statx,
                                  SYS_statfs,
                                  SYS_fstatfs,
                                  SYS_access,
                                  SYS_faccessat,
                                  SYS_faccessat2,
                                  SYS_readlink,
                                  SYS_readlinkat,
                                  SYS_getdents64,
                                  SYS_lseek,
                                  SYS_pread64,
                                  SYS_pwrite64,
                                  SYS_preadv,
                                  SYS_pwritev,
                                  SYS_ftruncate,
                                  SYS_fallocate,
                                  SYS_fadvise64,
                                  SYS_sched_getparam,
                                  SYS_sched_getscheduler,
                                  SYS_sched_get_priority_min,
                                  SYS_sched_get_priority_max};

void OnTrap(int /*signal*/, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RAX] =
      Serve(Call(info->si_syscall, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                 registers[REG_R10], registers[REG_R8], registers[REG_R9]));
}

void InstallFilter() {
  std::vector<sock_filter> program;
  const auto load = [&](uint32_t offset) {
    program.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
  };
  // Skips one count of instructions or the other.
  const auto test = [&](uint16_t how, uint32_t value, size_t if_so, size_t if_not) {
    program.push_back({static_cast<uint16_t>(BPF_JMP | how | BPF_K), static_cast<uint8_t>(if_so),
                       static_cast<uint8_t>(if_not), value});
  };
  const auto end_with = [&](uint32_t action) {
    program.push_back(BPF_STMT(BPF_RET | BPF_K, action));
  };
  const auto own_address = static_cast<uint64_t>(ToWord(&dejanet_after_system_call));

  load(offsetof(seccomp_data, arch));
  test(BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0);
  end_with(SECCOMP_RET_KILL_PROCESS);
  load(offsetof(seccomp_data, nr));
  size_t to_allow = std::size(kHarmless) + 14;
  for (const uint32_t number : kHarmless) test(BPF_JEQ, number, to_allow--, 0);
  // These two are harmless, but for memory that a copy of the process would share or lack.
  test(BPF_JEQ, SYS_mmap, 0, 2);
  load(offsetof(seccomp_data, args[3]));
  test(BPF_JSET, MAP_SHARED, 7, 12);
  test(BPF_JEQ, SYS_madvise, 0, 3);
  load(offsetof(seccomp_data, args[2]));
  test(BPF_JEQ, MADV_DONTFORK, 4, 0);
  test(BPF_JEQ, MADV_WIPEONFORK, 3, 8);
  test(BPF_JEQ, SYS_clone, 0, 2);
  load(offsetof(seccomp_data, args[0]));
  test(BPF_JSET, CLONE_THREAD, 5, 0);
  load(offsetof(seccomp_data, instruction_pointer));
  test(BPF_JEQ, static_cast<uint32_t>(own_address), 0, 2);
  load(offsetof(seccomp_data, instruction_pointer) + 4);
  test(BPF_JEQ, own_address >> 32, 1, 0);
  end_with(SECCOMP_RET_TRAP);
  end_with(SECCOMP_RET_ALLOW);

  struct sigaction action{};
  action.sa_sigaction = OnTrap;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
  if (sigaction(SIGSYS, &action, nullptr) != 0 ||
      Kernel(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) != 0) {
    GiveUp("cannot be watched: the kernel refused a seccomp filter");
  }
}

[[gnu::constructor]] void Start(int /*argument_count*/, char** /*arguments*/, char** environment) {
  OpenLink();
  AdoptMainThread();
  OpenStandardStreams();
  HideKernelClock(environment);
  // So that a line is shown at the moment when it was printed.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  // The C library draws a key at its first allocation, which must not count as the guest's draw.
  void* volatile first = std::malloc(1);
  std::free(first);
  InstallFilter();
}

}  // namespace
}  // namespace dejanet::shim
