// Counts a benchmark's operations per CPU second (user plus system), for dejanet and peers alike.
//
//   meter.set_warmup(n);
//   ... meter.Tick([&] { return virtual_seconds; });  // once per operation
//
// After the warm-up it measures for two CPU seconds, prints "rate=..." and ends the process.
#ifndef DEJANET_TESTS_BENCH_PEERS_METER_H_
#define DEJANET_TESTS_BENCH_PEERS_METER_H_

#include <sys/resource.h>

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace dejanet::bench {

inline constexpr unsigned kPayloadBytes = 64;

// The period of timer `i` in microseconds, scattered over [1 ms, 1.001 s).
constexpr std::uint64_t PeriodMicros(std::uint64_t i) { return 1000 + i * 2654435761U % 1000003; }

class Meter {
 public:
  // Leaves the first `ops` operations, at least one, out of the measurement.
  void set_warmup(std::uint64_t ops) { warmup_ = next_check_ = ops; }

  template <class Clock>
  void Tick(Clock virtual_seconds) {
    if (++ops_ == next_check_) Check(virtual_seconds());
  }

 private:
  static constexpr double kMeasuredSeconds = 2;

  static double Seconds(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

  void Check(double virtual_seconds) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const double cpu_seconds = Seconds(usage.ru_utime) + Seconds(usage.ru_stime);
    const std::uint64_t ops = ops_ - warmup_;
    if (ops == 0) {
      cpu_start_ = cpu_seconds;
      virtual_start_ = virtual_seconds;
    }
    if (cpu_seconds - cpu_start_ >= kMeasuredSeconds) {
      std::printf("rate=%.0f rss_mib=%.1f setup_s=%.2f ops=%" PRIu64 " ops_per_sim_s=%.0f\n",
                  ops / (cpu_seconds - cpu_start_), usage.ru_maxrss / 1024.0, cpu_start_, ops,
                  ops / (virtual_seconds - virtual_start_));
      std::fflush(stdout);
      std::_Exit(0);
    }
    // getrusage is a system call, so it is asked ever more rarely.
    next_check_ += std::clamp<std::uint64_t>(ops / 16, 1, 1 << 20);
  }

  std::uint64_t ops_ = 0;
  std::uint64_t warmup_ = 1;
  std::uint64_t next_check_ = 1;
  double cpu_start_ = 0;
  double virtual_start_ = 0;
};

inline Meter meter;

}  // namespace dejanet::bench

#endif  // DEJANET_TESTS_BENCH_PEERS_METER_H_
