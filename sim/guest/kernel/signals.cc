#include "dejanet/sim/guest/kernel/signals.h"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "dejanet/sim/guest/kernel/descriptors.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/model.h"

namespace dejanet::shim {
namespace {

constexpr uint64_t kUnblockable = BitOf(SIGKILL) | BitOf(SIGSTOP);
constexpr uint64_t kHarmless = BitOf(SIGCHLD) | BitOf(SIGCONT) | BitOf(SIGURG) | BitOf(SIGWINCH);
constexpr uint64_t kStopping = BitOf(SIGSTOP) | BitOf(SIGTSTP) | BitOf(SIGTTIN) | BitOf(SIGTTOU);
constexpr uint64_t kCrashes = BitOf(SIGSEGV) | BitOf(SIGBUS) | BitOf(SIGFPE) | BitOf(SIGILL) |
                              BitOf(SIGTRAP) | BitOf(SIGABRT);

bool IsSignal(int number) { return number >= 1 && number <= kLastSignal; }
uint64_t PendingFor(const Thread& thread) {
  return thread.pending | thread.process->signals.pending;
}

// A signalfd. It reads the signals of the thread that made it.
class SignalReader final : public Description {
 public:
  SignalReader() { readers_->push_back(this); }
  ~SignalReader() override { std::erase(*readers_, this); }

  static void Announce() {
    for (const SignalReader* reader : *readers_) reader->Changed(POLLIN);
  }

  Kind kind() const override { return Kind::kSignals; }
  uint32_t Events() const override {
    const Thread* owner = FindThread(owner_);
    return owner != nullptr && (PendingFor(*owner) & signals) != 0 ? POLLIN : 0;
  }

  Word Read(std::span<char> out, Envelope& /*envelope*/) override {
    if (out.size() < sizeof(signalfd_siginfo)) return -EINVAL;
    owner_ = self->id;
    size_t size = 0;
    while (Events() != 0 && out.size() - size >= sizeof(signalfd_siginfo)) {
      const SignalCause cause = TakeSignal(PendingFor(*self) & signals);
      const signalfd_siginfo info{.ssi_signo = static_cast<uint32_t>(cause.signal),
                                  .ssi_code = cause.code,
                                  .ssi_pid = static_cast<uint32_t>(cause.sender),
                                  .ssi_status = static_cast<int32_t>(cause.value)};
      size += BytesOf(info).copy(&out[size], sizeof(info));
    }
    return size > 0 ? static_cast<Word>(size) : -EAGAIN;
  }

  uint64_t signals = 0;

 private:
  static constinit inline Immortal<std::vector<SignalReader*>> readers_;
  int owner_ = self->id;
};

Word OpenSignalReader(int descriptor, uint64_t signals, int flags) {
  if (descriptor == -1)
    descriptor = static_cast<int>(Install(std::make_shared<SignalReader>(), flags));
  Description* found = Find(descriptor);
  if (found == nullptr || found->kind() != Description::Kind::kSignals) return -EINVAL;
  static_cast<SignalReader*>(found)->signals = signals & ~kUnblockable;
  return descriptor;
}

// One that is ignored is kept only for as long as it is blocked.
void Raise(Process& process, const Thread* target, uint64_t& pending, const SignalCause& cause) {
  const uint64_t bit = BitOf(cause.signal);
  const bool blocked = target != nullptr && (target->blocked & bit) != 0;
  if (process.ended || (pending & bit) != 0 || (process.signals.Ignores(cause.signal) && !blocked))
    return;
  pending |= bit;
  process.signals.causes[cause.signal] = cause;
  SignalReader::Announce();
}

Word SetAction(int signal, const SignalAction* action, SignalAction* old) {
  if (!IsSignal(signal) || (action != nullptr && (kUnblockable & BitOf(signal)) != 0))
    return -EINVAL;
  ProcessSignals& signals = self->process->signals;
  const SignalAction before = signals.actions[signal];
  if (action != nullptr) signals.actions[signal] = *action;
  if (action != nullptr && signals.Ignores(signal)) {
    signals.pending &= ~BitOf(signal);
    for (Thread* thread : AllThreads()) {
      if (thread->process == self->process) thread->pending &= ~BitOf(signal);
    }
  }
  if (old != nullptr) *old = before;
  return 0;
}

Word ChangeMask(int how, const uint64_t* signals, uint64_t* old) {
  const uint64_t before = self->blocked;
  if (signals != nullptr) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
    if (how == SIG_BLOCK) SetBlocked(before | *signals);
    if (how == SIG_UNBLOCK) SetBlocked(before & ~*signals);
    if (how == SIG_SETMASK) SetBlocked(*signals);
    // As siglongjmp() does, on its way out of the handler.
    if (how == SIG_SETMASK && self->fault != 0 && (*signals & BitOf(self->fault)) == 0)
      self->fault = 0;
  }
  if (old != nullptr) *old = before;
  return 0;
}

Word AwaitSignal(uint64_t signals, siginfo_t* info, const timespec* timeout) {
  const Thread* waiter = self;
  const Word result =
      Await([&] { return (PendingFor(*waiter) & signals) != 0; }, DeadlineOf(timeout));
  if (result != 0) return result == -ETIMEDOUT ? -EAGAIN : result;
  const SignalCause cause = TakeSignal(PendingFor(*self) & signals);
  if (info != nullptr) *info = InfoOf(cause);
  return cause.signal;
}

// The simulated machine has no process but the guest's.
Word Kill(int which, int signal) {
  if (signal != 0 && !IsSignal(signal)) return -EINVAL;
  const Process& sender = *self->process;
  Word result = -ESRCH;
  for (Process* process : AllProcesses()) {
    const bool meant = which == -1 ? process != &sender
                                   : process->id == which ||
                                         process->group == (which == 0 ? sender.group : -which);
    if (!meant) continue;
    result = 0;
    if (signal != 0) RaiseInProcess(*process, {.signal = signal, .sender = sender.id});
  }
  return result;
}

Word KillThread(int id, int signal) {
  if (signal != 0 && !IsSignal(signal)) return -EINVAL;
  Thread* thread = FindThread(id);
  if (thread == nullptr) return -ESRCH;
  if (signal != 0) RaiseInThread(*thread, {signal, SI_TKILL, self->process->id});
  return 0;
}

std::vector<std::unique_ptr<SignalTimer>>& Timers() {
  Process& process = *self->process;
  auto& timers = process.signals.timers;
  if (timers.empty()) {
    timers.push_back(std::make_unique<SignalTimer>(process, 0, SignalCause{SIGALRM, SI_KERNEL},
                                                   CLOCK_MONOTONIC));
  }
  return timers;
}

Word SetIntervalTimer(int which, const itimerval* value, itimerval* old) {
  itimerspec wanted{};
  itimerspec before{};
  if (value != nullptr) {
    wanted = {TimespecOf(NanosOf(value->it_interval)), TimespecOf(NanosOf(value->it_value))};
  }
  if (which == ITIMER_REAL) {
    Timers().front()->Exchange(CLOCK_MONOTONIC, false, value != nullptr ? &wanted : nullptr,
                               &before);
  } else if (NanosOf(wanted.it_value) != 0) {
    GiveUpOnCall("the interval timer of CPU time", which);
  }
  if (old != nullptr)
    *old = {TimevalOf(NanosOf(before.it_interval)), TimevalOf(NanosOf(before.it_value))};
  return 0;
}

Word SetAlarm(unsigned seconds) {
  const itimerval value{.it_value = {seconds}};
  itimerval old{};
  SetIntervalTimer(ITIMER_REAL, &value, &old);
  const int64_t left = NanosOf(old.it_value);
  return left == 0 ? 0 : std::max<int64_t>((left + kSecond / 2) / kSecond, 1);
}

Word CreateTimer(clockid_t clock, const sigevent* event, int* id) {
  const sigevent how = event != nullptr ? *event : sigevent{.sigev_signo = SIGALRM};
  const int signal = how.sigev_notify == SIGEV_NONE ? 0 : how.sigev_signo;
  if (signal != 0 && !IsSignal(signal)) return -EINVAL;
  auto& timers = Timers();
  auto place = std::ranges::find(timers, nullptr, &std::unique_ptr<SignalTimer>::get);
  if (place == timers.end()) place = timers.emplace(place);
  *id = static_cast<int>(place - timers.begin());
  *place = std::make_unique<SignalTimer>(
      *self->process, how.sigev_notify == SIGEV_THREAD_ID ? how._sigev_un._tid : 0,
      SignalCause{signal, SI_TIMER, *id, ToWord(how.sigev_value.sival_ptr)}, clock);
  return 0;
}

Word UseTimer(const Call& call) {
  const auto& [id, b, c, d, e, f] = call.arguments;
  const auto index = static_cast<uint32_t>(id);
  if (index == 0 || index >= Timers().size() || Timers()[index] == nullptr) return -EINVAL;
  std::unique_ptr<SignalTimer>& timer = Timers()[index];
  if (call.number == SYS_timer_delete) return timer.reset(), 0;
  if (call.number == SYS_timer_gettime) return timer->Exchange(timer->clock(), false, nullptr, b);
  return timer->Exchange(timer->clock(), (b.word & TIMER_ABSTIME) != 0, c, d);
}

}  // namespace

void SignalTimer::Fire(uint64_t /*expirations*/) {
  if (cause_.signal == 0) return;
  if (thread_ == 0) return RaiseInProcess(*process_, cause_);
  if (Thread* thread = FindThread(thread_)) RaiseInThread(*thread, cause_);
}

bool ProcessSignals::Ignores(int signal) const {
  const Word handler = ToWord(actions[signal].handler);
  return handler == ToWord(SIG_IGN) || (handler == 0 && (kHarmless & BitOf(signal)) != 0);
}

bool ProcessSignals::WantsToWait() const {
  const SignalAction& action = actions[SIGCHLD];
  return ToWord(action.handler) != ToWord(SIG_IGN) && (action.flags & SA_NOCLDWAIT) == 0;
}

void ProcessSignals::ForgetHandlers() {
  for (SignalAction& action : actions) {
    action = {ToWord(action.handler) == ToWord(SIG_IGN) ? action.handler : nullptr};
  }
  if (timers.size() > 1) timers.resize(1);
}

siginfo_t InfoOf(const SignalCause& cause) {
  siginfo_t info{};
  info.si_signo = cause.signal;
  info.si_code = cause.code;
  info.si_pid = cause.sender;
  if (cause.code != SI_TIMER) info.si_uid = kUser;
  info.si_ptr = Argument{cause.value};  // A child's status is in the same place.
  return info;
}

bool IsCrash(int signal) { return (kCrashes & BitOf(signal)) != 0; }

void RaiseInProcess(Process& process, const SignalCause& cause) {
  Raise(process, process.leader, process.signals.pending, cause);
}

void RaiseInThread(Thread& thread, const SignalCause& cause) {
  Raise(*thread.process, &thread, thread.pending, cause);
}

// As in Linux, a signal for the process goes to its first thread unless that blocks it.
uint64_t SignalsFor(const Thread& thread) {
  uint64_t shared = thread.process->signals.pending;
  const Thread* leader = thread.process->leader;
  if (shared != 0 && leader != nullptr && leader != &thread) shared &= leader->blocked;
  return (thread.pending | shared) & ~thread.blocked;
}

SignalCause TakeSignal(uint64_t signals) {
  const uint64_t own = signals & self->pending;
  const int signal = std::countr_zero(own != 0 ? own : signals) + 1;
  ProcessSignals& shared = self->process->signals;
  (own != 0 ? self->pending : shared.pending) &= ~BitOf(signal);
  return shared.causes[signal];
}

void BlockDuringCall(const uint64_t* signals) {
  if (signals == nullptr) return;
  self->blocked_before_call = self->blocked;
  SetBlocked(*signals);
}

void SetBlocked(uint64_t signals) { self->blocked = signals & ~kUnblockable; }

void DieOf(int signal) {
  if ((kStopping & BitOf(signal)) != 0) GiveUpOnCall("the stopping signal", signal);
  ExitProcess(W_EXITCODE(0, signal));
}

guest::Registers RegistersNow() {
  guest::Registers registers{};
  uint64_t* next = registers.values;
  for (const int index :
       {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP}) {
    *next++ = running->frame->uc_mcontext.gregs[index];
  }
  return registers;
}

Answer ServeSignals(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_rt_sigaction:
      return SetAction(a, b, c);
    case SYS_rt_sigprocmask:
      return ChangeMask(a, b, c);
    case SYS_rt_sigpending:
      *static_cast<uint64_t*>(a) = PendingFor(*self) & self->blocked;
      return 0;
    case SYS_rt_sigsuspend:
      BlockDuringCall(a);
      [[fallthrough]];
    case SYS_pause:
      return Await([] { return false; });
    case SYS_rt_sigtimedwait:
      return AwaitSignal(*static_cast<const uint64_t*>(a), b, c);
    case SYS_signalfd:
    case SYS_signalfd4:
      return OpenSignalReader(a, *static_cast<const uint64_t*>(b),
                              call.number == SYS_signalfd4 ? d : Argument());
    case SYS_kill:
      return Kill(a, b);
    case SYS_tkill:
      return KillThread(a, b);
    case SYS_tgkill:
      return KillThread(b, c);
    case SYS_alarm:
      return SetAlarm(a);
    case SYS_setitimer:
      return SetIntervalTimer(a, b, c);
    case SYS_getitimer:
      return SetIntervalTimer(a, nullptr, b);
    case SYS_timer_create:
      return CreateTimer(a, b, c);
    case SYS_timer_settime:
    case SYS_timer_gettime:
    case SYS_timer_delete:
      return UseTimer(call);
    default:
      return std::nullopt;
  }
}

}  // namespace dejanet::shim
