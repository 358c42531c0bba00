#include "dejanet/sim/guest/shim/threads.h"

#include <linux/futex.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/signals.h"
#include "dejanet/sim/name.h"

namespace dejanet::shim {

constinit thread_local Thread* self = nullptr;

namespace {

constexpr uint64_t kCallsPerSwitch = 8;  // On average.
constexpr int kCallsPerCharge = 10'000;
constexpr int64_t kLargestCharge = 100 * kMillisecond;

constinit Immortal<std::vector<Thread*>> threads;  // In the order in which their turns come.
int threads_made = 0;
uint64_t schedule = 0;         // Zero is calm: each thread runs until it waits.
int departing = 0;             // The true id of a thread that is on its way out.
int* main_is_alive = nullptr;  // What a join of the main thread waits on.
int busy_calls = 0;
int64_t charge = kMillisecond;

uint64_t Draw() { return schedule == 0 ? 0 : (schedule = Mix(schedule, 1) | 1) >> 8; }

bool CanRun(const Thread* thread) {
  return thread->is_ready == nullptr || thread->deadline <= Now() || HasSignal(*thread) ||
         thread->is_ready(thread->context);
}

Thread& PickNext() {
  for (;;) {
    int64_t deadline = Timer::FireAll();
    if (const auto count = static_cast<uint64_t>(std::ranges::count_if(*threads, CanRun))) {
      uint64_t place = count > 1 ? Draw() % count : 0;
      return **std::ranges::find_if(
          *threads, [&](const Thread* each) { return CanRun(each) && place-- == 0; });
    }
    for (const Thread* thread : *threads) deadline = std::min(deadline, thread->deadline);
    busy_calls = 0;
    Idle(deadline);
  }
}

void GiveTurn(Thread& thread) {
  thread.has_turn = 1;
  Kernel(SYS_futex, &thread.has_turn, FUTEX_WAKE_PRIVATE, 1);
}

void AwaitTurn() {
  while (self->has_turn.exchange(0) == 0) Kernel(SYS_futex, &self->has_turn, FUTEX_WAIT_PRIVATE, 0);
  FollowSimulator();
}

// Joins and the reuse of stacks depend on the kernel's having finished with a thread.
void SeeOffDeparting() {
  if (departing == 0) return;
  while (Kernel(SYS_tgkill, Kernel(SYS_getpid), departing, 0) == 0) Kernel(SYS_sched_yield);
  departing = 0;
}

// A thread that exits hands its turn to any other, which then picks.
void Reschedule() {
  if (threads->size() > 1) {
    std::erase(*threads, self);
    threads->push_back(self);
  }
  for (;;) {
    Thread& next = PickNext();
    if (&next == self) return;
    GiveTurn(next);
    AwaitTurn();
    if (departing == 0) return;
    SeeOffDeparting();
  }
}

void* Begin(void* argument) {
  self = static_cast<Thread*>(argument);
  Thread& creator = *static_cast<Thread*>(const_cast<void*>(self->context));
  self->true_id = static_cast<int>(Kernel(SYS_gettid));
  GiveTurn(creator);
  AwaitTurn();
  SeeOffDeparting();
  return self->routine(self->argument);
}

Word AwaitFutex(const uint32_t* word, uint32_t value, int64_t deadline) {
  if (*word != value) return -EAGAIN;
  Thread* waiter = self;
  waiter->futex = word;
  // A thread's exit changes a word without waking anybody here.
  const Word result = Await([&] { return waiter->futex == nullptr || *word != value; }, deadline);
  waiter->futex = nullptr;
  return result;
}

Word WakeFutex(const uint32_t* word, uint32_t most) {
  Word woken = 0;
  for (Thread* thread : *threads) {
    if (thread->futex != word || woken == most) continue;
    thread->futex = nullptr;
    ++woken;
  }
  return woken;
}

// It only seems to exit. Otherwise /proc/self, and so the path of the folder, would go with it.
[[noreturn]] void RetireMainThread() {
  if (main_is_alive == nullptr) GiveUp("ended its main thread, which this kernel cannot simulate");
  *main_is_alive = 0;
  Thread& next = PickNext();
  delete std::exchange(self, nullptr);
  GiveTurn(next);
  for (;;) Kernel(SYS_pause);
}

}  // namespace

void AdoptMainThread() {
  Kernel(SYS_prctl, PR_GET_TID_ADDRESS, &main_is_alive);
  self = new Thread{mailbox->header.process_id, static_cast<int>(Kernel(SYS_gettid))};
  threads->push_back(self);
}

Thread* FindThread(int id) {
  const auto found = std::ranges::find_if(
      *threads, [&](const Thread* thread) { return thread->id == id || thread->true_id == id; });
  return found != threads->end() ? *found : nullptr;
}

Word AwaitCondition(bool (*is_ready)(const void*), const void* context, int64_t deadline) {
  if (is_ready(context)) return 0;
  if (deadline > Now()) charge = kMillisecond;
  self->is_ready = is_ready;
  self->context = context;
  self->deadline = deadline;
  Reschedule();
  self->is_ready = nullptr;
  if (is_ready(context)) return 0;
  return HasSignal(*self) ? -EINTR : -ETIMEDOUT;
}

void Checkpoint() {
  if (++busy_calls >= kCallsPerCharge) {
    busy_calls = 0;
    const int64_t now_due = charge;
    if (now_due == 8 * kMillisecond) Post(Op::kNote, 0, 0, "keeps polling without waiting");
    (void)Await([] { return false; }, After(now_due));
    charge = std::min(2 * now_due, kLargestCharge);
  } else if (schedule != 0 && threads->size() > 1 && Draw() % kCallsPerSwitch == 0) {
    Reschedule();
  }
}

int CreateThread(ThreadCreator* create, pthread_t* handle, const pthread_attr_t* attributes,
                 void* (*routine)(void*), void* argument) {
  if (threads_made++ == 0) schedule = Ask(Op::kDrawSchedule);
  auto* thread = new Thread{.id = mailbox->header.process_id + threads_made,
                            .context = self,
                            .blocked = self->blocked,
                            .routine = routine,
                            .argument = argument};
  // The new thread hands back a turn once it has started, so no other may have one meanwhile.
  const uint64_t suspended = std::exchange(schedule, 0);
  busy_calls = 0;
  const int error = create(handle, attributes, Begin, thread);
  schedule = suspended;
  if (error != 0) return delete thread, error;
  AwaitTurn();
  threads->push_back(thread);
  Checkpoint();
  return 0;
}

void ExitThread(int status) {
  std::erase(*threads, self);
  if (threads->empty()) Kernel(SYS_exit_group, status);
  if (self->id == mailbox->header.process_id) RetireMainThread();
  departing = self->true_id;
  Thread& next = *threads->front();
  delete std::exchange(self, nullptr);
  GiveTurn(next);
  for (;;) Kernel(SYS_exit, status);
}

Word Yield() {
  Reschedule();
  return 0;
}

Word Futex(const uint32_t* word, int operation, uint32_t value, const timespec* timeout) {
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return AwaitFutex(word, value, DeadlineOf(timeout));
    case FUTEX_WAIT_BITSET:
      return AwaitFutex(word, value,
                        timeout != nullptr ? WhenItReads(clock, *timeout) : kNoDeadline);
    case FUTEX_WAKE:
      return WakeFutex(word, value);
    case FUTEX_WAKE_BITSET:  // Waking too many is allowed.
      return std::min<Word>(WakeFutex(word, UINT32_MAX), value);
    default:
      GiveUpOnCall("futex operation", operation & FUTEX_CMD_MASK);
  }
}

}  // namespace dejanet::shim
