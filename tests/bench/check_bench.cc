// Usage: check_bench MANAGERS [JOBS]
// Checks two-phase commit with no reduction, and prints the states per CPU second of the process.

#include <sys/resource.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "dejanet/model/explore/check.h"
#include "dejanet/model/specs/two_phase.h"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const dejanet::explore::Result result =
      dejanet::explore::Check(dejanet::specs::TwoPhase{.managers = std::atoi(argv[1])},
                              {.jobs = argc > 2 ? std::atoi(argv[2]) : 0});
  const double cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  const auto states = static_cast<double>(result.states);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("rate=%.0f states=%" PRIu64 " transitions=%" PRIu64
              " wall_s=%.3f bytes_per_state=%.1f\n",
              states / cpu_seconds, result.states, result.transitions, result.seconds,
              static_cast<double>(usage.ru_maxrss) * 1024 / states);
  return result.passed() ? 0 : 1;
}
