// The kinds of fault that the simulator can inject.

#ifndef DEJANET_SIM_FAULT_H_
#define DEJANET_SIM_FAULT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "dejanet/sim/name.h"

namespace dejanet {

// The simulator's own. Other libraries give further numbers a meaning with RegisterFault().
enum class Fault : uint8_t {
  kDelay,
  kSplit,
  kShortWrite,
  kLoss,
  kDuplicate,
  kRefusal,
  kLookupFailure,
  kReset,
  kHalfOpen,
  kPartition,
  kOneWayPartition,
  kDrift,
  kTickWrap,
  kClockStep,
  kWallClockStep,
  kStall,
  kCrash,
  kPowerLoss,
  kLostWrite,
  kTornWrite,
  kSlowSync,
  kDiskError,
  kDiskFull,
};

inline constexpr size_t kMostFaults = 64;

struct FaultOptions;

struct FaultInfo {
  Name name;
  std::string_view summary;
  // For a registered fault that strikes Hardware (sim/machine.h) at random: its option.
  bool FaultOptions::* enabled_by = nullptr;
  // Its base rate among the calls of World::Roll(). With zero it comes at random times, through
  // Hardware::Strike().
  uint32_t one_in = 0;
  // For one that only follows from another fault: the option that makes it likely.
  bool FaultOptions::* invited_by = nullptr;
};

const FaultInfo& InfoOf(Fault fault);
// In order of their numbers.
std::vector<Fault> AllFaults();

// Call it before the first run. The caller picks the number, which goes into the trace hash and so
// must not depend on the order of linking. It aborts if the number or the name is taken, and
// otherwise returns true, so that it can initialise a constant.
bool RegisterFault(Fault fault, const FaultInfo& info);

// How often each kind struck, by its number.
using FaultCounts = std::array<uint64_t, kMostFaults>;

}  // namespace dejanet

#endif  // DEJANET_SIM_FAULT_H_
