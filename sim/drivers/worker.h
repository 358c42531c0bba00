// A forked process that runs seeds and reports each, so that a crash or a hang in the code under
// test costs one seed and not the sweep.

#ifndef DEJANET_SIM_DRIVERS_WORKER_H_
#define DEJANET_SIM_DRIVERS_WORKER_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/time.h"
#include "sim/drivers/run.h"

namespace dejanet {

// first, first + stride, and so on: `count` of them.
struct SeedRange {
  uint64_t first = 1;
  uint64_t count = 1;
  uint64_t stride = 1;

  uint64_t operator[](uint64_t index) const { return first + index * stride; }
};

class Worker {
 public:
  // A run hangs if it spends `hang_limit` of CPU time within one event.
  Worker(const Scenario& scenario, SeedRange seeds, Duration hang_limit);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Stop(); }

  // The next seed's result, or nothing if it does not come within `patience` or a signal comes
  // first.
  std::optional<RunResult> Next(Duration patience);

 private:
  void Start();
  [[noreturn]] void Serve(int pipe) const;
  int Stop();
  std::optional<RunResult> TakeReported();
  RunResult Death();

  const Scenario* scenario_;
  SeedRange seeds_;  // Those not yet returned.
  Duration hang_limit_;
  pid_t process_ = 0;
  int pipe_ = -1;
  std::string received_;
  size_t taken_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_WORKER_H_
