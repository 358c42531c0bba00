// Does as Go's runtime does: it is static, makes a thread by clone() on a tiny stack, interrupts it
// by a signal on another stack, and reads the CPU's clock.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
  char guard[8192];
  char stack[1024];
} memory __attribute__((aligned(16)));
static char signal_stack[65536];
static volatile int thread_id;

static void Say(const char* line) { syscall(SYS_write, STDOUT_FILENO, line, strlen(line)); }

static void OnSignal(int signal) {
  const uintptr_t depth = (uintptr_t)&signal - (uintptr_t)signal_stack;
  Say(depth < sizeof(signal_stack) ? "preempted on its signal stack\n" : "preempted elsewhere\n");
}

static int Work(void* unused) {
  (void)unused;
  const stack_t stack = {signal_stack, 0, sizeof(signal_stack)};
  syscall(SYS_sigaltstack, &stack, NULL);
  syscall(SYS_pause);
  return 0;
}

int main(void) {
  const uint64_t start = __builtin_ia32_rdtsc();
  const struct sigaction action = {.sa_handler = OnSignal, .sa_flags = SA_ONSTACK};
  sigaction(SIGURG, &action, NULL);
  const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                    CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
  const int id =
      clone(Work, memory.stack + sizeof(memory.stack), flags, NULL, &thread_id, NULL, &thread_id);
  sleep(2);
  tgkill(getpid(), id, SIGURG);
  while (thread_id != 0) syscall(SYS_futex, &thread_id, FUTEX_WAIT, id, NULL);
  static const char kUntouched[sizeof(memory.guard)];
  Say(memcmp(memory.guard, kUntouched, sizeof(kUntouched)) == 0 ? "joined\n" : "overflowed\n");
  const uint64_t milliseconds = (__builtin_ia32_rdtsc() - start + 500000) / 1000000;
  Say(milliseconds == 2000 ? "the cycles follow the clock\n" : "the cycles are the host's\n");
  return 0;
}
