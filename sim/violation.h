// How a run ended.

#ifndef DEJANET_SIM_VIOLATION_H_
#define DEJANET_SIM_VIOLATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/time.h"

namespace dejanet {

enum class RunOutcome : uint8_t {
  kPassed,
  kRuleBroken,
  // These two are errors, which say nothing of the code under test.
  kNotSimulated,  // See Sim::GiveUp().
  kOutOfMemory,
};

// What a finding rests on, for a timeline to mark.
struct Evidence {
  std::optional<uint32_t> stream;  // On which it showed.
  // Words in the lines of packets: those between the two nodes of that stream, and anybody's.
  std::vector<std::string> near_clues;
  std::vector<std::string> far_clues;
  std::string missing;  // What should have been sent by then, such as "PUBACK 5".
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
  // Tells the causes of one rule apart, in words that no seed or build changes. A last part that
  // begins with "after-" is a circumstance, which shrinking may show to be beside the point.
  std::string variant;
  Evidence evidence;
  // How many events and faults had come before it.
  uint64_t events = 0;
  uint64_t faults = 0;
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
