// Takes a program over before any of its code runs. From then on the kernel traps every system
// call that could tell the time, wait or reach outside, so none can slip past unnoticed.

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/shim/calls.h"
#include "dejanet/sim/guest/shim/files.h"
#include "dejanet/sim/guest/shim/kernel_clock.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/threads.h"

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

// The places in the filter that a test may jump to.
enum Label : uint8_t { kNext, kNative, kNotMmap, kNotMadvise, kOwnCall, kTrap, kAllow };

// A classic BPF program, whose jumps go forwards by a count of instructions.
class Filter {
 public:
  void Load(uint32_t offset) { program_.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)); }
  void Return(uint32_t action) { program_.push_back(BPF_STMT(BPF_RET | BPF_K, action)); }
  void Test(uint16_t how, uint32_t value, Label if_so, Label if_not = kNext) {
    program_.push_back({static_cast<uint16_t>(BPF_JMP | how | BPF_K), if_so, if_not, value});
  }
  void Place(Label label) { places_[label] = program_.size(); }

  // Replaces each label with its distance.
  std::vector<sock_filter> Finish() && {
    for (size_t i = 0; i < program_.size(); ++i) {
      for (uint8_t* target : {&program_[i].jt, &program_[i].jf}) {
        if (*target != kNext) *target = static_cast<uint8_t>(places_[*target] - i - 1);
      }
    }
    return std::move(program_);
  }

 private:
  std::vector<sock_filter> program_;
  std::array<size_t, kAllow + 1> places_{};
};

std::vector<sock_filter> MakeFilter() {
  static_assert(std::size(kHarmless) < 200, "a jump spans at most 255 instructions");
  const auto own_address = static_cast<uint64_t>(ToWord(&dejanet_after_system_call));
  Filter filter;
  filter.Load(offsetof(seccomp_data, arch));
  filter.Test(BPF_JEQ, AUDIT_ARCH_X86_64, kNative);
  filter.Return(SECCOMP_RET_KILL_PROCESS);

  filter.Place(kNative);
  filter.Load(offsetof(seccomp_data, nr));
  for (const uint32_t number : kHarmless) filter.Test(BPF_JEQ, number, kAllow);

  // These two are harmless, but for memory that a copy of the process would share or lack.
  filter.Test(BPF_JEQ, SYS_mmap, kNext, kNotMmap);
  filter.Load(offsetof(seccomp_data, args[3]));
  filter.Test(BPF_JSET, MAP_SHARED, kOwnCall, kAllow);
  filter.Place(kNotMmap);
  filter.Test(BPF_JEQ, SYS_madvise, kNext, kNotMadvise);
  filter.Load(offsetof(seccomp_data, args[2]));
  filter.Test(BPF_JEQ, MADV_DONTFORK, kOwnCall);
  filter.Test(BPF_JEQ, MADV_WIPEONFORK, kOwnCall, kAllow);

  filter.Place(kNotMadvise);
  filter.Test(BPF_JEQ, SYS_clone, kNext, kOwnCall);
  filter.Load(offsetof(seccomp_data, args[0]));
  filter.Test(BPF_JSET, CLONE_THREAD, kAllow);

  // Any other call passes only if the shim itself makes it.
  filter.Place(kOwnCall);
  filter.Load(offsetof(seccomp_data, instruction_pointer));
  filter.Test(BPF_JEQ, static_cast<uint32_t>(own_address), kNext, kTrap);
  filter.Load(offsetof(seccomp_data, instruction_pointer) + 4);
  filter.Test(BPF_JEQ, own_address >> 32, kAllow);
  filter.Place(kTrap);
  filter.Return(SECCOMP_RET_TRAP);
  filter.Place(kAllow);
  filter.Return(SECCOMP_RET_ALLOW);
  return std::move(filter).Finish();
}

void InstallFilter() {
  std::vector<sock_filter> program = MakeFilter();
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
