// Numbers from the RISC-V encoding.

#ifndef DEJANET_HW_MODELS_CPU_RISCV_OPCODES_H_
#define DEJANET_HW_MODELS_CPU_RISCV_OPCODES_H_

#include <cstdint>

namespace dejanet::hw::riscv {

enum Opcode : uint8_t {
  kLoad = 0x03,
  kFence = 0x0F,
  kOpImm = 0x13,
  kAuipc = 0x17,
  kStore = 0x23,
  kAtomic = 0x2F,
  kOp = 0x33,
  kLui = 0x37,
  kBranch = 0x63,
  kJalr = 0x67,
  kJal = 0x6F,
  kSystem = 0x73,
};

inline constexpr uint32_t kEcall = 0x00000073;
inline constexpr uint32_t kEbreak = 0x00100073;
inline constexpr uint32_t kWfi = 0x10500073;
inline constexpr uint32_t kMret = 0x30200073;

inline constexpr uint32_t kAlternate = 0x20;  // The funct7 of SUB and SRA.
inline constexpr uint32_t kRa = 1;
inline constexpr uint32_t kSp = 2;

}  // namespace dejanet::hw::riscv

#endif  // DEJANET_HW_MODELS_CPU_RISCV_OPCODES_H_
