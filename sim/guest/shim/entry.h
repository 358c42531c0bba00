// How the preloaded library reaches the shim without a trap, and the calls that only it makes.

#ifndef DEJANET_SIM_GUEST_SHIM_ENTRY_H_
#define DEJANET_SIM_GUEST_SHIM_ENTRY_H_

#include <cstdint>

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

// shim.lds puts the shim and its entry here. It is memory that programs and sanitizers leave free.
inline constexpr uint64_t kShimAddress = 0x4000'0000;
inline constexpr uint64_t kEntryAddress = kShimAddress + 0x1000;
inline constexpr uint64_t kMailboxAddress = 0x2c00'0000;

enum PrivateCall : uint16_t {
  kFinishCall = 10'000,  // Runs the signal handlers that are due, and gives the result.
  kOfferSwitch,
  kFindConnection,  // Gives the simulator's number for the connection of a descriptor.
  kReportTap,       // That number, a Tap, bytes and their size.
};

// Results below any errno.
inline constexpr Word kNeedsFinishing = -5000;  // Make kFinishCall, by a trap.
inline constexpr Word kStartAgain = -5001;

inline Word Enter(const Call& call) {
  return static_cast<Word (*)(const Call*)>(Argument{kEntryAddress})(&call);
}

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_ENTRY_H_
