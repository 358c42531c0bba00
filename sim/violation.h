// How a run ended.

#ifndef DEJANET_SIM_VIOLATION_H_
#define DEJANET_SIM_VIOLATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/core/base/time.h"

namespace dejanet {

enum class RunOutcome : uint8_t {
  kPassed,
  kRuleBroken,
  // These two are errors, which say nothing of the code under test.
  kNotSimulated,  // See Sim::GiveUp().
  kOutOfMemory,
};

// Why a run did not pass. An error is one too, so that no check of a run can take it for a pass.
struct Violation {
  bool is_error() const { return outcome != RunOutcome::kRuleBroken; }
  // What is counted, shrunk and saved as one.
  std::string finding() const { return variant.empty() ? rule : rule + "/" + variant; }

  std::string rule;  // A short stable name. For an error it is only a label for reports.
  std::string detail;
  Time time;
  RunOutcome outcome = RunOutcome::kRuleBroken;
  std::string subject;  // The node at fault, if one is.
  // Replaces the rule's own statements, as for another version of its standard. It may be empty.
  std::optional<std::string> statements;
  std::string variant;  // Tells the causes of one rule apart. It is the same in every seed.
};

// The rules that the simulator and its drivers enforce themselves.
inline constexpr std::string_view kSpinRule = "spin";
inline constexpr std::string_view kNeverIdleRule = "never-idle";
inline constexpr std::string_view kCrashRule = "crash";
inline constexpr std::string_view kHangRule = "hang";
inline constexpr std::string_view kLeakRule = "leak";
inline constexpr std::string_view kNondeterminismRule = "nondeterminism";

}  // namespace dejanet

#endif  // DEJANET_SIM_VIOLATION_H_
