// Expands the 16-bit instructions of the C extension into their 32-bit forms.

#include "dejanet/hw_models/cpu/riscv/opcodes.h"
#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw {
namespace riscv {
namespace {

constexpr uint32_t kIllegal = 0;

uint32_t TypeI(Opcode opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t imm) {
  return imm << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

uint32_t TypeR(uint32_t funct7, uint32_t funct3, uint32_t rd, uint32_t rs1, uint32_t rs2) {
  return TypeI(kOp, funct3, rd, rs1, funct7 << 5 | rs2);
}

uint32_t StoreWord(uint32_t rs1, uint32_t rs2, uint32_t offset) {
  return TypeI(kStore, 2, offset % 32, rs1, (offset & ~31U) | rs2);
}

// The three-bit register fields name x8 to x15.
uint32_t High3(uint32_t h) { return 8 + Bits(h, 9, 7); }
uint32_t Low3(uint32_t h) { return 8 + Bits(h, 4, 2); }
uint32_t Imm6(uint32_t h) { return SignExtend(Bits(h, 12, 12) << 5 | Bits(h, 6, 2), 6); }

uint32_t Jump(uint32_t h, uint32_t rd) {
  const uint32_t offset = SignExtend(
      Bits(h, 12, 12) << 11 | Bits(h, 8, 8) << 10 | Bits(h, 10, 9) << 8 | Bits(h, 6, 6) << 7 |
          Bits(h, 7, 7) << 6 | Bits(h, 2, 2) << 5 | Bits(h, 11, 11) << 4 | Bits(h, 5, 3) << 1,
      12);
  return Bits(offset, 20, 20) << 31 | Bits(offset, 10, 1) << 21 | Bits(offset, 11, 11) << 20 |
         Bits(offset, 19, 12) << 12 | rd << 7 | kJal;
}

uint32_t BranchOnZero(uint32_t h) {
  const uint32_t offset =
      SignExtend(Bits(h, 12, 12) << 8 | Bits(h, 6, 5) << 6 | Bits(h, 2, 2) << 5 |
                     Bits(h, 11, 10) << 3 | Bits(h, 4, 3) << 1,
                 9);
  return Bits(offset, 12, 12) << 31 | Bits(offset, 10, 5) << 25 | High3(h) << 15 |
         Bits(h, 13, 13) << 12 | Bits(offset, 4, 1) << 8 | Bits(offset, 11, 11) << 7 | kBranch;
}

uint32_t AddressInStack(uint32_t h) {
  const uint32_t offset =
      Bits(h, 10, 7) << 6 | Bits(h, 12, 11) << 4 | Bits(h, 5, 5) << 3 | Bits(h, 6, 6) << 2;
  return offset == 0 ? kIllegal : TypeI(kOpImm, 0, Low3(h), kSp, offset);
}

uint32_t UpperOrStack(uint32_t h) {
  if (Imm6(h) == 0) return kIllegal;
  if (Bits(h, 11, 7) != kSp) return Imm6(h) << 12 | Bits(h, 11, 7) << 7 | kLui;
  const uint32_t amount = Bits(h, 12, 12) << 9 | Bits(h, 4, 3) << 7 | Bits(h, 5, 5) << 6 |
                          Bits(h, 2, 2) << 5 | Bits(h, 6, 6) << 4;
  return TypeI(kOpImm, 0, kSp, kSp, SignExtend(amount, 10));
}

uint32_t Arithmetic(uint32_t h) {
  static constexpr uint32_t kFunct3[] = {0, 4, 6, 7};
  const uint32_t rd = High3(h);
  const uint32_t kind = Bits(h, 11, 10);
  if (kind == 2) return TypeI(kOpImm, 7, rd, rd, Imm6(h));
  if (Bit(h, 12)) return kIllegal;
  if (kind < 2) return TypeI(kOpImm, 5, rd, rd, kind * kAlternate << 5 | Bits(h, 6, 2));
  return TypeR(Bits(h, 6, 5) == 0 ? kAlternate : 0, kFunct3[Bits(h, 6, 5)], rd, rd, Low3(h));
}

uint32_t JumpMoveOrAdd(uint32_t h) {
  const uint32_t rd = Bits(h, 11, 7);
  const uint32_t rs2 = Bits(h, 6, 2);
  if (rs2 != 0) return TypeR(0, 0, rd, Bit(h, 12) ? rd : 0, rs2);
  if (rd == 0) return Bit(h, 12) ? kEbreak : kIllegal;
  return TypeI(kJalr, 0, Bit(h, 12) ? kRa : 0, rd, 0);
}

uint32_t Expand(uint32_t h) {
  const uint32_t rd = Bits(h, 11, 7);
  const uint32_t word_offset = Bits(h, 5, 5) << 6 | Bits(h, 12, 10) << 3 | Bits(h, 6, 6) << 2;
  const uint32_t pop_offset = Bits(h, 3, 2) << 6 | Bits(h, 12, 12) << 5 | Bits(h, 6, 4) << 2;
  // clang-format off
  switch (Bits(h, 1, 0) << 4 | Bits(h, 15, 13)) {
    case 0x00: return AddressInStack(h);
    case 0x02: return TypeI(kLoad, 2, Low3(h), High3(h), word_offset);
    case 0x06: return StoreWord(High3(h), Low3(h), word_offset);
    case 0x10: return TypeI(kOpImm, 0, rd, rd, Imm6(h));
    case 0x11: return Jump(h, kRa);
    case 0x12: return TypeI(kOpImm, 0, rd, 0, Imm6(h));
    case 0x13: return UpperOrStack(h);
    case 0x14: return Arithmetic(h);
    case 0x15: return Jump(h, 0);
    case 0x16: case 0x17: return BranchOnZero(h);
    case 0x20: return Bit(h, 12) ? kIllegal : TypeI(kOpImm, 1, rd, rd, Bits(h, 6, 2));
    case 0x22: return rd == 0 ? kIllegal : TypeI(kLoad, 2, rd, kSp, pop_offset);
    case 0x24: return JumpMoveOrAdd(h);
    case 0x26: return StoreWord(kSp, Bits(h, 6, 2), Bits(h, 8, 7) << 6 | Bits(h, 12, 9) << 2);
    default: return kIllegal;
  }
  // clang-format on
}

}  // namespace
}  // namespace riscv

uint32_t ExpandCompressed(uint32_t encoding) { return riscv::Expand(encoding); }

}  // namespace dejanet::hw
