// The ways in which firmware can fail by itself.

#ifndef DEJANET_HW_MODELS_CPU_FAILURE_H_
#define DEJANET_HW_MODELS_CPU_FAILURE_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace dejanet::hw {

enum class FailureKind : uint8_t {
  kHardFault,
  kStackOverflow,
  kUnmappedAccess,
  kLockUp,
  kUnsupportedInstruction,
  kAssertion,
  kNotModelled,  // No fault of the firmware's, and so no rule.
};

struct FailureRule {
  std::string_view name;
  std::string_view summary;
};

// In the order of FailureKind.
inline constexpr std::array<FailureRule, 6> kFailureRules = {{
    {"hard-fault", "Firmware does nothing that its CPU answers with a fault."},
    {"stack-overflow", "Firmware's stacks stay within the memory set aside for them."},
    {"unmapped-access", "Firmware touches only addresses at which its board answers."},
    {"lock-up", "Firmware does not fault where its CPU can take no further fault."},
    {"unsupported-instruction", "Firmware runs only instructions that its CPU has."},
    {"firmware-assert", "Firmware never reaches its handler for failed assertions."},
}};

struct Failure {
  std::string_view rule() const {
    if (kind == FailureKind::kNotModelled) return "not-modelled";
    return kFailureRules[static_cast<size_t>(kind)].name;
  }

  FailureKind kind = FailureKind::kHardFault;
  std::string cause;  // Such as "read from 0x30000000, where nothing answers".
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_FAILURE_H_
