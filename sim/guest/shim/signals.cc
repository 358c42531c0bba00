#include "dejanet/sim/guest/shim/signals.h"

#include <ucontext.h>

#include <array>
#include <bit>
#include <cerrno>
#include <utility>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

constexpr int kLastSignal = 64;

constexpr uint64_t BitOf(int signal) { return uint64_t{1} << (signal - 1); }

constexpr uint64_t kUnblockable = BitOf(SIGKILL) | BitOf(SIGSTOP);
constexpr uint64_t kHarmless = BitOf(SIGCHLD) | BitOf(SIGCONT) | BitOf(SIGURG) | BitOf(SIGWINCH);
constexpr uint64_t kStopping = BitOf(SIGSTOP) | BitOf(SIGTSTP) | BitOf(SIGTTIN) | BitOf(SIGTTOU);
constexpr uint64_t kFaults =
    BitOf(SIGSEGV) | BitOf(SIGBUS) | BitOf(SIGFPE) | BitOf(SIGILL) | BitOf(SIGTRAP);

std::array<SignalAction, kLastSignal + 1> actions;
uint64_t pending_in_process = 0;

bool IsSignal(int number) { return number >= 1 && number <= kLastSignal; }
bool HasDefaultAction(int signal) { return actions[signal].handler == nullptr; }

bool IsIgnored(int signal) {
  return HasDefaultAction(signal) ? (kHarmless & BitOf(signal)) != 0
                                  : ToWord(actions[signal].handler) == ToWord(SIG_IGN);
}

uint64_t PendingFor(const Thread& thread) { return thread.pending | pending_in_process; }

// Takes the lowest of them.
siginfo_t Take(uint64_t signals) {
  siginfo_t info{};
  info.si_signo = std::countr_zero(signals) + 1;
  info.si_pid = mailbox->header.process_id;
  const bool for_thread = (self->pending & BitOf(info.si_signo)) != 0;
  info.si_code = for_thread ? SI_TKILL : SI_USER;
  (for_thread ? self->pending : pending_in_process) &= ~BitOf(info.si_signo);
  return info;
}

[[noreturn]] void DieOf(int signal) {
  if ((kStopping & BitOf(signal)) != 0) GiveUpOnCall("the stopping signal", signal);
  const SignalAction default_action{};
  Kernel(SYS_rt_sigaction, signal, &default_action, nullptr, sizeof(uint64_t));
  for (;;) Kernel(SYS_tkill, Kernel(SYS_gettid), signal);
}

void Handle(siginfo_t& info, void* context) {
  const int signal = info.si_signo;
  const SignalAction action = actions[signal];
  if ((action.flags & SA_RESETHAND) != 0) actions[signal] = {};
  const uint64_t blocked = self->blocked;
  self->blocked |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : BitOf(signal));
  action.handler(signal, &info, context);
  self->blocked = blocked;
}

// Some runtimes fault on purpose, and recover.
void OnFault(int signal, siginfo_t* info, void* context) {
  if (self == nullptr || HasDefaultAction(signal) || IsIgnored(signal) ||
      (self->blocked & BitOf(signal)) != 0) {
    DieOf(signal);
  }
  mailbox->header.fault = signal;
  Handle(*info, context);
  mailbox->header.fault = 0;
}

void CatchFault(int signal, uint64_t flags) {
  SignalAction action{};
  Kernel(SYS_rt_sigaction, SIGSYS, nullptr, &action, sizeof(uint64_t));  // For its restorer.
  action.handler = OnFault;
  action.flags |= flags & SA_ONSTACK;
  Kernel(SYS_rt_sigaction, signal, &action, nullptr, sizeof(uint64_t));
}

}  // namespace

void RaiseInProcess(int signal) {
  if (!IsIgnored(signal)) pending_in_process |= BitOf(signal);
}

void RaiseInThread(Thread& thread, int signal) {
  if (!IsIgnored(signal)) thread.pending |= BitOf(signal);
}

bool HasSignal(const Thread& thread) { return (PendingFor(thread) & ~thread.blocked) != 0; }

void BlockDuringCall(const uint64_t* signals) {
  if (signals == nullptr) return;
  self->blocked_before_call = std::exchange(self->blocked, *signals & ~kUnblockable);
}

bool RunHandlers() {
  const uint64_t blocked = self->blocked;
  const uint64_t after_call = std::exchange(self->blocked_before_call, {}).value_or(blocked);
  bool restart = HasSignal(*self);
  while (HasSignal(*self)) {
    siginfo_t info = Take(PendingFor(*self) & ~blocked);
    const int signal = info.si_signo;
    if (IsIgnored(signal)) continue;
    if (HasDefaultAction(signal)) DieOf(signal);
    restart &= (actions[signal].flags & SA_RESTART) != 0;
    ucontext_t context{};
    Handle(info, &context);
  }
  self->blocked = after_call;
  return restart;
}

Word SetSignalAction(int signal, const SignalAction* action, SignalAction* old) {
  if (!IsSignal(signal) || (action != nullptr && (kUnblockable & BitOf(signal)) != 0))
    return -EINVAL;
  const SignalAction before = actions[signal];
  if (action != nullptr) actions[signal] = *action;
  if (action != nullptr && (kFaults & BitOf(signal)) != 0) CatchFault(signal, action->flags);
  if (old != nullptr) *old = before;
  return 0;
}

Word ChangeSignalMask(int how, const uint64_t* signals, uint64_t* old) {
  const uint64_t before = self->blocked;
  if (signals != nullptr) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
    self->blocked = how == SIG_BLOCK     ? before | *signals
                    : how == SIG_UNBLOCK ? before & ~*signals
                                         : *signals;
    self->blocked &= ~kUnblockable;
    // As siglongjmp() does, on its way out of the handler.
    if (int32_t& fault = mailbox->header.fault;
        fault != 0 && how == SIG_SETMASK && (self->blocked & BitOf(fault)) == 0) {
      fault = 0;
    }
  }
  if (old != nullptr) *old = before;
  return 0;
}

Word SuspendUntilSignal(const uint64_t* mask) {
  BlockDuringCall(mask);
  return Await([] { return false; }, kNoDeadline);
}

Word TakeSignal(const uint64_t* signals, siginfo_t* info, const timespec* timeout) {
  const Thread* waiter = self;
  const Word result =
      Await([&] { return (PendingFor(*waiter) & *signals) != 0; }, DeadlineOf(timeout));
  if (result != 0) return result == -ETIMEDOUT ? -EAGAIN : result;
  const siginfo_t taken = Take(PendingFor(*self) & *signals);
  if (info != nullptr) *info = taken;
  return taken.si_signo;
}

// The simulated machine has no other process.
Word SignalProcess(int process, int signal) {
  if (process != 0 && process != mailbox->header.process_id) return -ESRCH;
  if (IsSignal(signal)) RaiseInProcess(signal);
  return signal == 0 || IsSignal(signal) ? 0 : -EINVAL;
}

Word SignalThread(int thread_id, int signal) {
  Thread* thread = FindThread(thread_id);
  if (thread == nullptr) return -ESRCH;
  if (IsSignal(signal)) RaiseInThread(*thread, signal);
  return signal == 0 || IsSignal(signal) ? 0 : -EINVAL;
}

}  // namespace dejanet::shim
