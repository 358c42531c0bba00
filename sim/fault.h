// The kinds of fault that the simulator can inject.

#ifndef DEJANET_SIM_FAULT_H_
#define DEJANET_SIM_FAULT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sim/name.h"

namespace dejanet {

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
  kTornFlash,
  kWatchdogReset,
  kUartOverrun,
  kInterruptLatency,
  kModemOutage,
};

struct FaultInfo {
  Name name;
  std::string_view summary;
};

// In the order of Fault.
inline constexpr std::array kFaults = std::to_array<FaultInfo>({
    {"delay", "bytes arrive late: later writes merge with them, later datagrams overtake"},
    {"split", "one write arrives in pieces"},
    {"short-write", "the socket takes only part of a write"},
    {"loss", "a segment waits for its retransmission, or a datagram is lost"},
    {"duplicate", "a datagram arrives twice"},
    {"refusal", "a connection is refused although the peer listens"},
    {"lookup-failure", "a name lookup fails"},
    {"reset", "a connection is reset, losing the bytes in transit"},
    {"half-open", "a connection goes dead and neither end is told"},
    {"partition", "a node is cut off in both directions for a while"},
    {"one-way-partition", "a node can only send, or only receive, for a while"},
    {"drift", "a node's clocks run fast or slow"},
    {"tick-wrap", "a node boots just before its 32-bit millisecond tick wraps"},
    {"clock-step", "a node's monotonic clock jumps either way"},
    {"wall-clock-step", "a node's wall clock jumps either way"},
    {"stall", "a node runs no code for a while"},
    {"crash", "a node's process dies, its sockets close, and it restarts"},
    {"power-loss", "a node dies without a word to its peers, and reboots"},
    {"lost-write", "a power loss undoes all that was written to the disk but not synced"},
    {"torn-write", "a power loss leaves some pieces of it, and garbage in others"},
    {"slow-sync", "the disk takes longer to sync"},
    {"disk-error", "a write, erase or sync fails"},
    {"disk-full", "a disk takes no writes for a while"},
    {"torn-flash", "a board's flash write or erase is cut short, with only some bits changed"},
    {"watchdog-reset", "a board restarts at once, and keeps its RAM"},
    {"uart-overrun", "a board's UART loses bytes from the modem"},
    {"interrupt-latency", "a board's interrupt handlers start late for a while"},
    {"modem-outage", "a board's modem loses its network for a while"},
});

constexpr const FaultInfo& InfoOf(Fault fault) { return kFaults[static_cast<size_t>(fault)]; }

// How often each kind struck.
using FaultCounts = std::array<uint64_t, kFaults.size()>;

}  // namespace dejanet

#endif  // DEJANET_SIM_FAULT_H_
