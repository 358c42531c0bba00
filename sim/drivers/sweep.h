// Runs a scenario for many seeds, on several processes. Results are taken in the order of their
// seeds, so the outcome does not depend on how many processes there are. A crash or a hang in the
// code under test costs one seed and not the sweep.

#ifndef DEJANET_SIM_DRIVERS_SWEEP_H_
#define DEJANET_SIM_DRIVERS_SWEEP_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/drivers/guide.h"
#include "dejanet/sim/drivers/isolated.h"
#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet {

// first, first + stride, and so on: `count` of them.
struct SeedRange {
  uint64_t first = 1;
  uint64_t count = 1;
  uint64_t stride = 1;

  uint64_t operator[](uint64_t index) const { return first + index * stride; }
  uint64_t IndexOf(uint64_t seed) const { return (seed - first) / stride; }
  // Every `parts`-th seed from index `part`, which counts from 0.
  SeedRange Share(uint64_t part, uint64_t parts) const {
    return {(*this)[part], part < count ? (count - part - 1) / parts + 1 : 0, stride * parts};
  }
};

// The names of findings.
using FindingSet = std::set<std::string, std::less<>>;

// The seeds that had one finding.
struct SweepFailure {
  // The simplest: that with the fewest findings, then faults, then events before this one. It
  // explains the bug best, and shrinks soonest.
  uint64_t seed = 0;
  Violation violation;
  uint64_t count = 1;
  uint64_t findings_before = 0;
};

struct SweepResult {
  uint64_t seeds = 0;
  // The sum of the seeds' hashes, so those of shards add up to that of the whole.
  uint64_t trace_hash = 0;
  std::chrono::duration<double> virtual_time{};
  FaultCounts faults{};
  uint64_t not_judged = 0;
  uint64_t events = 0;
  std::map<std::string, bool> marks;  // Whether any seed reached each.
  Peaks peaks;
  Coverage coverage;
  std::vector<SweepFailure> failures;
  std::vector<SweepFailure> advice;  // See Sim::Advise().
  std::vector<SweepFailure> known;   // Those of a baseline, which are no failures.

  void Add(uint64_t seed, const RunResult& run, const FindingSet& baseline = {});
  std::vector<std::string> Unreached() const;
  // The failure, if any, that is an error. It ends any sweep.
  const SweepFailure* Error() const;
};

struct SweepOptions {
  SeedRange seeds;
  int jobs = 0;             // Zero means one for each core.
  bool keep_going = false;  // After a finding: in its run if it can be, and with the next seed.
  FindingSet baseline;      // It does so after these in any case.
  Guide* guide = nullptr;   // If null, every run is its seed's own.
  Duration hang_limit = kHangLimit;
  // Called after each seed, and a few times a second during a long one. False ends the sweep.
  std::function<bool(const SweepResult&)> proceed;
  // Arguments with which this program comes to the same sweep again. If there are any, a sweep of
  // ten seeds or more runs its first and last passing seeds in a fresh process, and a different
  // trace breaks the rule "nondeterminism".
  std::vector<std::string> rerun_arguments;
};

SweepResult Sweep(const Scenario& scenario, const SweepOptions& options);

// The answers that a sweep gave, or will give in a round that has begun, for one of its seeds.
std::unique_ptr<ChoiceSource> SourceOf(const SweepOptions& options, uint64_t seed);
// Whether they are the seed's own.
bool IsPlainSeed(const SweepOptions& options, uint64_t seed);

// The number of processes for `jobs`.
int JobCount(int jobs);

// How much of a scenario some runs are. The less, the less a missed goal proves.
enum class Extent : uint8_t {
  kWhole,   // All that the user asked for.
  kPart,    // A shard, or one run that was picked out.
  kShrunk,  // One run, with steps left out.
};

Extent ExtentOf(const Recording& record);

// What keeps runs that broke no rule from passing, or nearly. Both are in order of their subjects.
struct Shortfall {
  std::vector<Gap> untested;  // With any of these there is no verdict.
  std::vector<Gap> warnings;
};

// Empty if a run failed, since that may have ended it before it came to its goals.
Shortfall ShortfallOf(const SweepResult& result, Extent extent);

// The faults that were enabled in some run, and struck in none.
std::vector<Fault> NeverStruck(const SweepResult& result);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_SWEEP_H_
