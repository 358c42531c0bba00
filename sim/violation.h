// Why a run failed.

#ifndef DEJANET_SIM_VIOLATION_H_
#define DEJANET_SIM_VIOLATION_H_

#include <string>
#include <string_view>

#include "core/base/time.h"

namespace dejanet {

struct Violation {
  std::string rule;  // A short stable name.
  std::string detail;
  Time time;
};

// The rules that the simulator and its drivers enforce themselves.
inline constexpr std::string_view kSpinRule = "spin";
inline constexpr std::string_view kNeverIdleRule = "never-idle";
inline constexpr std::string_view kCrashRule = "crash";
inline constexpr std::string_view kHangRule = "hang";
inline constexpr std::string_view kLeakRule = "leak";
inline constexpr std::string_view kNondeterminismRule = "nondeterminism";
inline constexpr std::string_view kFirmwareExitRule = "firmware-exit";
inline constexpr std::string_view kGuestExitRule = "guest-exit";
// No verdict on the code under test: the simulator could not run a guest.
inline constexpr std::string_view kGuestErrorRule = "guest-error";

}  // namespace dejanet

#endif  // DEJANET_SIM_VIOLATION_H_
