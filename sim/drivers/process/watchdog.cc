#include "sim/drivers/process/watchdog.h"

#include <malloc.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

// Null without a sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dejanet::process {
namespace {

constexpr int kHungStatus = 124;
constexpr int kLeakedStatus = 125;
constexpr int kTicksPerLimit = 4;

std::atomic<const std::function<uint64_t()>*> watched = nullptr;
std::atomic<uint64_t> progress_seen = 0;
std::atomic<int> idle_ticks = 0;

void OnTick(int /*signal*/) {
  const std::function<uint64_t()>* measure = watched;
  if (measure == nullptr) return;
  const uint64_t progress = (*measure)();
  idle_ticks = progress_seen.exchange(progress) == progress ? idle_ticks + 1 : 0;
  if (idle_ticks >= kTicksPerLimit) _exit(kHungStatus);
}

void StartTicking(Duration limit) {
  static Duration ticking_for{};
  if (ticking_for == limit) return;
  ticking_for = limit;
  std::signal(SIGVTALRM, OnTick);
  const timeval interval = absl::ToTimeval(absl::FromChrono(limit / kTicksPerLimit));
  const itimerval timer{interval, interval};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

size_t AllocatedBytes() {
  return __lsan_do_recoverable_leak_check == nullptr ? 0
                                                     : __sanitizer_get_current_allocated_bytes();
}

// By default malloc() hands a large payload's pages back to the kernel after each message, and
// faulting them in again doubles the run's time.
bool KeepFreedMemory() {
  constexpr int kLargestKept = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestKept);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestKept);
  return true;
}

}  // namespace

Watchdog::Watchdog(std::function<uint64_t()> progress, Duration hang_limit)
    : progress_(std::move(progress)) {
  StartTicking(hang_limit);
  idle_ticks = 0;
  watched = &progress_;
}

Watchdog::~Watchdog() { watched = nullptr; }

RunResult RunWatched(const Scenario& scenario, ChoiceSource& source, Duration hang_limit,
                     RunObserver* observer) {
  [[maybe_unused]] static const bool once = KeepFreedMemory();
  const size_t allocated_before = AllocatedBytes();
  RunResult result = RunOnce(
      [&](Sim& sim) {
        // The Sim destroys this after the nodes, so their destructors are watched too.
        sim.Make<Watchdog>([&sim] { return sim.events() + sim.node_count(); }, hang_limit);
        scenario(sim);
      },
      source, observer);
  // The search for leaks is slow, so it waits until a run leaves more behind than its result.
  if (AllocatedBytes() > allocated_before) {
    const size_t with_result = AllocatedBytes();
    const RunResult copy = result;  // NOLINT(performance-*): its size is the measure.
    if (with_result - allocated_before > AllocatedBytes() - with_result &&
        __lsan_do_recoverable_leak_check() != 0)
      _exit(kLeakedStatus);
  }
  return result;
}

Violation CauseOfDeath(const Child& child) {
  const int status = child.status();
  Violation violation{std::string(kCrashRule)};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    violation = {std::string(kOutOfMemoryRule),
                 "a process of dejanet's was killed, as Linux does when it runs out of memory"};
  } else if (WIFSIGNALED(status)) {
    violation.detail = absl::StrCat("the code under test died: ", strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) == kOutOfMemoryStatus) {
    violation = {std::string(kOutOfMemoryRule), "dejanet ran out of memory"};
  } else if (WEXITSTATUS(status) == kHungStatus) {
    violation = {std::string(kHangRule), "the code under test kept running without returning"};
  } else if (WEXITSTATUS(status) == kLeakedStatus) {
    violation = {std::string(kLeakRule), "the code under test leaked memory"};
  } else {
    violation.detail = absl::StrCat("the code under test exited with status ", WEXITSTATUS(status));
  }
  if (const std::string output = child.CapturedOutput(); !output.empty())
    violation.detail += "\n" + output;
  return violation;
}

}  // namespace dejanet::process
