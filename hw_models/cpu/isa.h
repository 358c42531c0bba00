// The CPUs that dejanet emulates.

#ifndef DEJANET_HW_MODELS_CPU_ISA_H_
#define DEJANET_HW_MODELS_CPU_ISA_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace dejanet::hw {

enum class Isa : uint8_t { kArmV6M, kArmV7M, kCortexM4, kCortexM7, kCortexM33, kRv32Imac };

// Each has all the instructions of those before it.
enum class Fpu : uint8_t { kNone, kV4Single, kV5Single, kV5Double };

struct CpuModel {
  std::string_view name;
  int arm_version = 0;  // Zero for RISC-V.
  uint32_t cpuid = 0;
  bool has_dsp = false;
  Fpu fpu = Fpu::kNone;
};

// In the order of Isa.
inline constexpr CpuModel kCpuModels[] = {
    {"cortex-m0", 6, 0x410CC200},
    {"cortex-m3", 7, 0x410FC231},
    {"cortex-m4", 7, 0x410FC240, true, Fpu::kV4Single},
    {"cortex-m7", 7, 0x411FC272, true, Fpu::kV5Double},
    {"cortex-m33", 8, 0x410FD213, true, Fpu::kV5Single},
    {"rv32imac"},
};

constexpr const CpuModel& ModelOf(Isa isa) { return kCpuModels[static_cast<size_t>(isa)]; }
constexpr std::string_view CpuName(Isa isa) { return ModelOf(isa).name; }
constexpr bool IsArm(Isa isa) { return isa != Isa::kRv32Imac; }

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ISA_H_
