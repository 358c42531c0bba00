// Running a scenario once, with the answers of any ChoiceSource.

#ifndef DEJANET_SIM_DRIVERS_RUN_H_
#define DEJANET_SIM_DRIVERS_RUN_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/choice_source.h"
#include "dejanet/sim/coverage.h"
#include "dejanet/sim/fault.h"
#include "dejanet/sim/sim.h"
#include "dejanet/sim/trace.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

// Builds a world in the Sim and runs it. It must keep nothing from one call to the next.
using Scenario = std::function<void(Sim&)>;

// Plain bytes, since it crosses from one process to another.
struct RunSummary {
  uint64_t trace_hash = 0;
  Duration virtual_time{};
  FaultCounts faults{};
  uint64_t not_judged = 0;  // Ends of connections that the monitors could not read.
  uint64_t events = 0;
};

// See Sim::Sometimes().
struct Mark {
  std::string name;
  bool reached = false;
};

struct RunResult {
  RunOutcome outcome() const { return violation ? violation->outcome : RunOutcome::kPassed; }

  RunSummary summary;
  std::optional<Violation> violation;
  std::vector<Mark> marks;
  Peaks peaks;
  Coverage coverage;
  std::vector<Violation> advice;
  std::vector<Violation> passed_over;  // See Sim::FailOrGoOn().
};

// Follows a run without needing its Sim, which may be in another process.
class RunObserver : public TraceObserver {
 public:
  // For each node in order of its index, before any event that mentions it.
  virtual void OnNode(std::string_view name) = 0;

 protected:
  ~RunObserver() = default;
};

RunResult RunOnce(const Scenario& scenario, ChoiceSource& source, RunObserver* observer = nullptr);
RunResult RunSeed(const Scenario& scenario, uint64_t seed);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_RUN_H_
