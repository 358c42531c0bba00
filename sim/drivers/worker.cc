#include "sim/drivers/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/base/check.h"
#include "sim/duration_text.h"

namespace dejanet {
namespace {

constexpr int kHungStatus = 124;

// Followed by the rule's name and the detail.
struct Report {
  RunSummary summary;
  Time violation_time;
  uint64_t rule_size = 0;
  uint64_t detail_size = 0;
};

// In a worker only: what its watchdog signal looks at.
std::atomic<const volatile uint64_t*> watched_events = nullptr;
std::atomic<uint64_t> events_last_seen = UINT64_MAX;

void OnWatchdog(int /*signal*/) {
  const volatile uint64_t* events = watched_events;
  if (events == nullptr) return;
  const uint64_t count = *events;
  if (events_last_seen.exchange(count) == count) _exit(kHungStatus);
}

void StartWatchdog(Duration limit) {
  std::signal(SIGPROF, OnWatchdog);
  const timeval interval = absl::ToTimeval(absl::FromChrono(limit));
  const itimerval timer{interval, interval};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void Send(std::FILE* pipe, const RunResult& result) {
  const Violation violation = result.violation.value_or(Violation{});
  const Report report{result.summary, violation.time, violation.rule.size(),
                      violation.detail.size()};
  std::fwrite(&report, sizeof(report), 1, pipe);
  std::fwrite(violation.rule.data(), 1, violation.rule.size(), pipe);
  std::fwrite(violation.detail.data(), 1, violation.detail.size(), pipe);
  std::fflush(pipe);
}

}  // namespace

Worker::Worker(const Scenario& scenario, SeedRange seeds, Duration hang_limit)
    : scenario_(&scenario), seeds_(seeds), hang_limit_(hang_limit) {
  Start();
}

void Worker::Start() {
  std::array<int, 2> ends{};
  DEJANET_CHECK(pipe2(ends.data(), O_CLOEXEC) == 0);
  std::fflush(nullptr);  // Or the child would print the parent's buffered output again.
  process_ = fork();
  DEJANET_CHECK(process_ >= 0);
  close(ends[process_ == 0 ? 0 : 1]);
  if (process_ == 0) Serve(ends[1]);
  pipe_ = ends[0];
}

void Worker::Serve(int pipe) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);  // The parent decides what Ctrl-C means.
  StartWatchdog(hang_limit_);
  std::FILE* out = fdopen(pipe, "w");
  const Scenario watched = [this](Sim& sim) {
    events_last_seen = UINT64_MAX;
    watched_events = &sim.events();
    (*scenario_)(sim);
    watched_events = nullptr;
  };
  // noexcept, so that an exception ends this process and cannot unwind into the parent's code.
  [&]() noexcept {
    for (uint64_t i = 0; i < seeds_.count; ++i) {
      const RunResult result = RunSeed(watched, seeds_[i]);
      std::fflush(stdout);
      Send(out, result);
    }
  }();
  _exit(0);
}

int Worker::Stop() {
  int status = 0;
  if (process_ == 0) return status;
  kill(process_, SIGKILL);
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  close(pipe_);
  process_ = 0;
  return status;
}

std::optional<RunResult> Worker::Next(Duration patience) {
  if (process_ == 0) Start();
  std::optional<RunResult> result;
  while (!(result = TakeReported())) {
    pollfd readable{pipe_, POLLIN};
    if (poll(&readable, 1, static_cast<int>(patience / std::chrono::milliseconds(1))) <= 0)
      return std::nullopt;
    std::array<char, 1 << 16> bytes;  // NOLINT(*-member-init): read() fills what is used.
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    if (count < 0) return std::nullopt;
    if (count == 0) {
      result = Death();
      break;
    }
    received_.erase(0, std::exchange(taken_, 0));
    received_.append(bytes.data(), static_cast<size_t>(count));
  }
  seeds_ = {seeds_[1], seeds_.count - 1, seeds_.stride};
  return result;
}

std::optional<RunResult> Worker::TakeReported() {
  const std::string_view bytes = std::string_view(received_).substr(taken_);
  Report report;
  if (bytes.size() < sizeof(report)) return std::nullopt;
  std::memcpy(&report, bytes.data(), sizeof(report));
  const size_t size = sizeof(report) + report.rule_size + report.detail_size;
  if (bytes.size() < size) return std::nullopt;
  taken_ += size;
  RunResult result{report.summary};
  if (report.rule_size > 0) {
    result.violation = {std::string(bytes.substr(sizeof(report), report.rule_size)),
                        std::string(bytes.substr(size - report.detail_size, report.detail_size)),
                        report.violation_time};
  }
  return result;
}

RunResult Worker::Death() {
  const int status = Stop();
  received_.clear();
  taken_ = 0;
  Violation violation{std::string(kCrashRule)};
  if (WIFSIGNALED(status)) {
    violation.detail = absl::StrCat("the code under test died: ", strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) == kHungStatus) {
    violation = {std::string(kHangRule), "the code under test ran for over " +
                                             DurationText(hang_limit_) +
                                             " of CPU time without returning to the simulator"};
  } else {
    violation.detail = absl::StrCat("the code under test exited with status ", WEXITSTATUS(status));
  }
  return {.violation = violation};
}

}  // namespace dejanet
