#include "dejanet/sim/drivers/isolated.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "dejanet/core/base/check.h"
#include "dejanet/os/child.h"
#include "dejanet/os/message.h"

// Null without a sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dejanet {
namespace {

using process::Child;
using process::Outbox;

constexpr char kFreshRunVariable[] = "DEJANET_FRESH_RUN";

enum class Topic : uint8_t { kQuestion, kStep, kFinding, kNode, kEvent, kResult };

// In the child: tells the parent of each question and event before it takes effect.
class Relay final : public ChoiceSource, private RunObserver {
 public:
  Relay(ChoiceSource& source, Outbox& outbox) : source_(&source), outbox_(&outbox) {}

  void Run(const Scenario& scenario, bool observed, Duration hang_limit) {
    const RunResult result = RunWatched(scenario, *this, hang_limit, observed ? this : nullptr);
    outbox_->Send(PutResult(result, writer_.Clear().Put(Topic::kResult)).bytes());
    outbox_->Flush();
  }

  uint64_t Answer(const Question& question) override {
    Send(Topic::kQuestion, question, question.purpose.text(), question.owner.text());
    return source_->Answer(question);
  }

  bool Takes(const Step& step) override {
    Send(Topic::kStep, step.kind.text(), step.owner.text(), step.ordinal);
    return source_->Takes(step);
  }

  bool PassesOver(std::string_view finding) override {
    Send(Topic::kFinding, finding);
    return source_->PassesOver(finding);
  }

 private:
  void OnNode(std::string_view name) override { Send(Topic::kNode, name); }
  void OnTrace(Time now, const TraceEvent& event) override {
    Send(Topic::kEvent, now, event, event.bytes);
  }

  template <class... Values>
  void Send(const Values&... values) {
    outbox_->Send(writer_.Clear().Put(values...).bytes());
  }

  ChoiceSource* source_;
  Outbox* outbox_;
  process::MessageWriter writer_;
};

// In the parent. Returns the result, or nothing if the child ended first or `timeout` passed in
// silence. `now` follows its clock.
std::optional<RunResult> Follow(Child& child, ChoiceSource& source, RunObserver* observer,
                                Time& now, Duration timeout = kForever) {
  while (const std::optional<std::string_view> message =
             timeout == kForever ? child.Receive() : child.Receive(timeout)) {
    process::MessageReader reader(*message);
    switch (reader.Take<Topic>()) {
      case Topic::kQuestion: {
        auto question = reader.Take<Question>();
        question.purpose = Name(reader.TakeText());
        question.owner = Name(reader.TakeText());
        source.Answer(question);
        break;
      }
      case Topic::kStep:
        source.Takes({Name(reader.TakeText()), Name(reader.TakeText()), reader.Take<uint64_t>()});
        break;
      case Topic::kFinding:
        source.PassesOver(reader.TakeText());
        break;
      case Topic::kNode:
        observer->OnNode(reader.TakeText());
        break;
      case Topic::kEvent: {
        now = reader.Take<Time>();
        auto event = reader.Take<TraceEvent>();
        event.bytes = reader.TakeText();
        observer->OnTrace(now, event);
        break;
      }
      case Topic::kResult:
        return TakeResult(reader);
    }
  }
  return std::nullopt;
}

constexpr int kHungStatus = 124;
constexpr int kLeakedStatus = 125;
constexpr int kTicksPerLimit = 4;

std::atomic<const std::function<uint64_t()>*> watched = nullptr;
std::atomic<uint64_t> progress_seen = 0;
std::atomic<int> idle_ticks = 0;

// ThreadSanitizer holds a tick back for as long as a loop calls nothing. So each tick puts off a
// second signal, which has no handler and ends the process.
constexpr int kBackstopSignal = SIGSTKFLT;
timer_t backstop;
itimerspec backstop_time;

void OnTick(int /*signal*/) {
  timer_settime(backstop, 0, &backstop_time, nullptr);
  const std::function<uint64_t()>* measure = watched;
  if (measure == nullptr) return;
  const uint64_t progress = (*measure)();
  idle_ticks = progress_seen.exchange(progress) == progress ? idle_ticks + 1 : 0;
  if (idle_ticks >= kTicksPerLimit) _exit(kHungStatus);
}

void StartTicking(Duration limit) {
  static Duration ticking_for{};
  if (ticking_for == limit) return;
  if (std::exchange(ticking_for, limit) == Duration::zero()) {
    sigevent event{.sigev_signo = kBackstopSignal, .sigev_notify = SIGEV_SIGNAL};
    DEJANET_CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &backstop) == 0);
  }
  // It counts the kernel's time too, which ticks do not.
  backstop_time.it_value = absl::ToTimespec(absl::FromChrono(limit * 20));
  timer_settime(backstop, 0, &backstop_time, nullptr);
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

Violation OutOfMemory(const char* detail) {
  return {.rule = "out-of-memory", .detail = detail, .outcome = RunOutcome::kOutOfMemory};
}

void PutViolation(const Violation& violation, process::MessageWriter& out) {
  out.Put(violation.rule, violation.detail, violation.time, violation.outcome, violation.subject,
          violation.variant, violation.statements.has_value());
  if (violation.statements) out.Put(*violation.statements);
  const Evidence& evidence = violation.evidence;
  out.Put(violation.events, violation.faults, evidence.stream, evidence.missing);
  for (const std::vector<std::string>* clues : {&evidence.near_clues, &evidence.far_clues}) {
    out.Put(clues->size());
    for (const std::string& clue : *clues) out.Put(clue);
  }
}

Violation TakeViolation(process::MessageReader& in) {
  Violation violation;
  violation.rule = in.TakeText();
  violation.detail = in.TakeText();
  violation.time = in.Take<Time>();
  violation.outcome = in.Take<RunOutcome>();
  violation.subject = in.TakeText();
  violation.variant = in.TakeText();
  if (in.Take<bool>()) violation.statements = in.TakeText();
  violation.events = in.Take<uint64_t>();
  violation.faults = in.Take<uint64_t>();
  Evidence& evidence = violation.evidence;
  evidence.stream = in.Take<std::optional<uint32_t>>();
  evidence.missing = in.TakeText();
  for (std::vector<std::string>* clues : {&evidence.near_clues, &evidence.far_clues}) {
    clues->resize(in.Take<size_t>());
    for (std::string& clue : *clues) clue = in.TakeText();
  }
  return violation;
}

void PutCoverage(const Coverage& coverage, process::MessageWriter& out) {
  out.Put(coverage.enabled_faults, coverage.counts.size());
  for (const auto& [name, count] : coverage.counts) out.Put(name, count);
  out.Put(coverage.met.size());
  for (const uint64_t key : coverage.met) out.Put(key);
  out.Put(coverage.gaps.size());
  for (const auto& [key, gap] : coverage.gaps) out.Put(key, gap.subject, gap.reason, gap.excuse);
  out.Put(coverage.not_judged.size());
  for (const auto& [what, count] : coverage.not_judged) out.Put(what.first, what.second, count);
}

Coverage TakeCoverage(process::MessageReader& in) {
  Coverage coverage{.enabled_faults = in.Take<std::bitset<kMostFaults>>()};
  coverage.counts.resize(in.Take<size_t>());
  for (auto& [name, count] : coverage.counts) {
    name = in.TakeText();
    count = in.Take<uint64_t>();
  }
  coverage.met.resize(in.Take<size_t>());
  for (uint64_t& key : coverage.met) key = in.Take<uint64_t>();
  for (auto left = in.Take<size_t>(); left > 0; --left) {
    Gap& gap = coverage.gaps[in.Take<uint64_t>()];
    gap.subject = in.TakeText();
    gap.reason = in.TakeText();
    gap.excuse = in.Take<Gap::Excuse>();
  }
  for (auto left = in.Take<size_t>(); left > 0; --left) {
    const std::string reason(in.TakeText());
    const std::string subject(in.TakeText());
    coverage.not_judged[{reason, subject}] = in.Take<uint64_t>();
  }
  return coverage;
}

}  // namespace

IsolatedRun::IsolatedRun(const Scenario& scenario, ChoiceSource& source, RunObserver* observer,
                         Duration hang_limit)
    : source_(&source),
      observer_(observer),
      child_(
          [&](Outbox& outbox) {
            Relay(source, outbox).Run(scenario, observer != nullptr, hang_limit);
          },
          Child::Output::kCaptured) {}

std::optional<RunResult> IsolatedRun::Await(Duration timeout) {
  std::optional<RunResult> result = Follow(child_, *source_, observer_, now_, timeout);
  if (result || !child_.ended()) return result;
  Violation death = CauseOfDeath(child_);
  death.time = now_;
  return RunResult{.summary = {.virtual_time = now_.time_since_epoch()},
                   .violation = std::move(death)};
}

RunResult RunIsolated(const Scenario& scenario, ChoiceSource& source, RunObserver* observer,
                      Duration hang_limit) {
  return IsolatedRun(scenario, source, observer, hang_limit).Await(kForever).value();
}

std::optional<RunResult> RunFresh(const std::vector<std::string>& arguments, uint64_t seed,
                                  RunObserver* observer) {
  const auto start_afresh = [&](Outbox& outbox) {
    // GoogleTest would otherwise overwrite this test's report, or give the test to another shard.
    for (const char* name :
         {"XML_OUTPUT_FILE", "GTEST_OUTPUT", "TEST_PREMATURE_EXIT_FILE", "GTEST_TOTAL_SHARDS",
          "GTEST_SHARD_INDEX", "GTEST_SHARD_STATUS_FILE", "TEST_TOTAL_SHARDS"}) {
      unsetenv(name);
    }
    fcntl(outbox.pipe(), F_SETFD, 0);
    setenv(kFreshRunVariable,
           absl::StrCat(outbox.pipe(), " ", seed, " ", observer != nullptr).c_str(), 1);
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments)
      argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    execv("/proc/self/exe", argv.data());
  };
  Child child(start_afresh, Child::Output::kCaptured);
  CalmSource unused;
  Time now;
  return Follow(child, unused, observer, now);
}

void ServeFreshRun(const Scenario& scenario) {
  const char* request = std::getenv(kFreshRunVariable);
  int pipe = 0;
  uint64_t seed = 0;
  int observed = 0;
  // NOLINTNEXTLINE(cert-err34-c): RunFresh() wrote it.
  if (request == nullptr || std::sscanf(request, "%d %" SCNu64 " %d", &pipe, &seed, &observed) != 3)
    return;
  fcntl(pipe, F_SETFD, FD_CLOEXEC);
  const auto buffer = std::make_unique<Outbox::Buffer>();
  Outbox outbox(pipe, *buffer);
  SeededSource source(seed);
  Relay(source, outbox).Run(scenario, observed != 0, kHangLimit);
  _exit(0);
}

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
        sim.Make<Watchdog>([&sim] { return sim.engine().events() + sim.node_count(); }, hang_limit);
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

process::MessageWriter& PutResult(const RunResult& result, process::MessageWriter& out) {
  out.Put(result.summary, result.marks.size());
  for (const Mark& mark : result.marks) out.Put(mark.name, mark.reached);
  out.Put(result.peaks.size());
  for (const auto& [image, peak] : result.peaks) out.Put(image, peak);
  PutCoverage(result.coverage, out);
  for (const std::vector<Violation>* list : {&result.advice, &result.passed_over}) {
    out.Put(list->size());
    for (const Violation& each : *list) PutViolation(each, out);
  }
  out.Put(result.violation.has_value());
  if (result.violation) PutViolation(*result.violation, out);
  return out;
}

RunResult TakeResult(process::MessageReader& in) {
  RunResult result{in.Take<RunSummary>()};
  result.marks.resize(in.Take<size_t>());
  for (Mark& mark : result.marks) {
    mark.name = in.TakeText();
    mark.reached = in.Take<bool>();
  }
  for (auto count = in.Take<size_t>(); count > 0; --count) {
    MemoryPeak& peak = result.peaks[std::string(in.TakeText())];
    peak = in.Take<MemoryPeak>();
  }
  result.coverage = TakeCoverage(in);
  for (std::vector<Violation>* list : {&result.advice, &result.passed_over}) {
    list->resize(in.Take<size_t>());
    for (Violation& each : *list) each = TakeViolation(in);
  }
  if (in.Take<bool>()) result.violation = TakeViolation(in);
  return result;
}

Violation CauseOfDeath(const Child& child) {
  const int status = child.status();
  Violation violation{std::string(kCrashRule)};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    violation =
        OutOfMemory("a process of dejanet's was killed, as Linux does when it runs out of memory");
  } else if (WIFSIGNALED(status) ? WTERMSIG(status) == kBackstopSignal
                                 : WEXITSTATUS(status) == kHungStatus) {
    violation = {std::string(kHangRule), "the code under test kept running without returning"};
  } else if (WIFSIGNALED(status)) {
    violation.detail = absl::StrCat("the code under test died: ", strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) == process::kOutOfMemoryStatus) {
    violation = OutOfMemory("dejanet ran out of memory");
  } else if (WEXITSTATUS(status) == kLeakedStatus) {
    violation = {std::string(kLeakRule), "the code under test leaked memory"};
  } else {
    violation.detail = absl::StrCat("the code under test exited with status ", WEXITSTATUS(status));
  }
  if (violation.rule == kCrashRule) violation.variant = child.CrashVariant();
  if (const std::string output = child.CapturedOutput(); !output.empty())
    violation.detail += "\n" + output;
  return violation;
}

}  // namespace dejanet
