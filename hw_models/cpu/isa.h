// The CPUs that dejanet emulates.

#ifndef DEJANET_HW_MODELS_CPU_ISA_H_
#define DEJANET_HW_MODELS_CPU_ISA_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace dejanet::hw {

enum class Isa : uint8_t { kArmV6M, kArmV7M, kRv32Imac };

// In the order of Isa.
inline constexpr std::array<std::string_view, 3> kCpuNames = {"cortex-m0", "cortex-m3", "rv32imac"};

constexpr std::string_view CpuName(Isa isa) { return kCpuNames[static_cast<size_t>(isa)]; }
constexpr bool IsArm(Isa isa) { return isa != Isa::kRv32Imac; }

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ISA_H_
