#include "sim/drivers/process/interrupt.h"

#include <atomic>
#include <chrono>

namespace dejanet::process {
namespace {

using Clock = std::chrono::steady_clock;

// `timeout` and others signal both a process and its group, which is one request and not two.
constexpr std::chrono::seconds kSameRequest(1);

std::atomic<int> caught = 0;
std::atomic<Clock::time_point> caught_at;

void OnSignal(int signal) {
  if (caught == 0) {
    caught_at = Clock::now();
    caught = signal;
  } else if (Clock::now() - caught_at.load() >= kSameRequest) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

InterruptCatcher::InterruptCatcher() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    const bool under_nohup = kSignals[i] == SIGHUP && previous_[i].sa_handler == SIG_IGN;
    if (!under_nohup) std::signal(kSignals[i], OnSignal);
  }
}

InterruptCatcher::~InterruptCatcher() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  caught = 0;
}

int CaughtSignal() { return caught; }

}  // namespace dejanet::process
