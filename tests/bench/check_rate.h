// What the checker's benchmarks print.

#ifndef DEJANET_TESTS_BENCH_CHECK_RATE_H_
#define DEJANET_TESTS_BENCH_CHECK_RATE_H_

#include <sys/resource.h>

#include <cinttypes>
#include <cstdio>
#include <ctime>

#include "dejanet/model/explore/result.h"

// The rate is in states per CPU second of the process. Returns its exit status.
inline int PrintRate(const dejanet::explore::Result& result) {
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

#endif  // DEJANET_TESTS_BENCH_CHECK_RATE_H_
