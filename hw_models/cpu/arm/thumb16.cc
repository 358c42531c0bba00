// Decodes the 16-bit Thumb instructions.

#include "dejanet/hw_models/cpu/arm/thumb.h"
#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw {
namespace thumb {
namespace {

constexpr uint32_t kSemihostingBreakpoint = 0xAB;

void AddOrSubtract(Translator& out, uint32_t h) {
  const Alu alu = Bit(h, 9) ? Alu::kSub : Alu::kAdd;
  const bool flags = !out.in_it_block();
  if (Bit(h, 10)) return out.Immediate(alu, Bits(h, 2, 0), Bits(h, 5, 3), Bits(h, 8, 6), flags);
  out.Registers(alu, Bits(h, 2, 0), Bits(h, 5, 3), Bits(h, 8, 6), flags);
}

void DataProcessing(Translator& out, uint32_t h) {
  const uint32_t d = Bits(h, 2, 0);
  const uint32_t m = Bits(h, 5, 3);
  const bool flags = !out.in_it_block();
  // clang-format off
  switch (Bits(h, 9, 6)) {
    case 0: return out.Registers(Alu::kAnd, d, d, m, flags);
    case 1: return out.Registers(Alu::kXor, d, d, m, flags);
    case 2: return ShiftByRegister(out, 0, d, d, m, flags);
    case 3: return ShiftByRegister(out, 1, d, d, m, flags);
    case 4: return ShiftByRegister(out, 2, d, d, m, flags);
    case 5: return out.Registers(Alu::kAddCarry, d, d, m, flags);
    case 6: return out.Registers(Alu::kSubCarry, d, d, m, flags);
    case 7: return ShiftByRegister(out, 3, d, d, m, flags);
    case 8: return out.Registers(Alu::kAnd, kDiscard, d, m, true);
    case 9: return out.Immediate(Alu::kReverseSub, d, m, 0, flags);
    case 10: return out.Registers(Alu::kSub, kDiscard, d, m, true);
    case 11: return out.Registers(Alu::kAdd, kDiscard, d, m, true);
    case 12: return out.Registers(Alu::kOr, d, d, m, flags);
    case 13: return out.Registers(Alu::kMultiply, d, d, m, flags);
    case 14: return out.Registers(Alu::kAndNot, d, d, m, flags);
    default: return out.Registers(Alu::kMoveNot, d, d, m, flags);
  }
  // clang-format on
}

void HighRegisters(Translator& out, uint32_t h) {
  const uint32_t d = Bits(h, 7, 7) << 3 | Bits(h, 2, 0);
  const uint32_t m = Bits(h, 6, 3);
  if (d == kPc || m == kPc) out.Constant(kPc, out.pc() + 4);
  switch (Bits(h, 9, 8)) {
    case 0:
      if (d == kSp) return out.MoveStack(kSp, Alu::kAdd, m);
      out.Registers(Alu::kAdd, d, d, m);
      break;
    case 1:
      return out.Registers(Alu::kSub, kDiscard, d, m, true);
    case 2:
      if (d == kSp) return SetStack(out, m);
      out.Registers(Alu::kMove, d, kZero, m);
      break;
    default:
      if (Bits(h, 2, 0) != 0) return out.Undefined();
      if (!Bit(h, 7)) return out.Exchange(m);
      if (m == kLr) out.Registers(Alu::kMove, kPc, kZero, m);
      out.Constant(kLr, out.next_pc() | 1);
      return out.Exchange(m == kLr ? uint32_t{kPc} : m);
  }
  if (d == kPc) out.Jump(kPc);
}

void AccessByRegister(Translator& out, uint32_t h) {
  using enum Width;
  static constexpr Width kWidths[] = {kWord, kHalf, kByte, kSignedByte,
                                      kWord, kHalf, kByte, kSignedHalf};
  const uint32_t kind = Bits(h, 11, 9);
  out.Emit(AccessOp{kind >= 3, kWidths[kind], Addressing::kIndexed}, Bits(h, 2, 0), Bits(h, 5, 3),
           Bits(h, 8, 6));
}

void Access(Translator& out, uint32_t h, Width width, uint32_t t, uint32_t n, uint32_t index) {
  out.Emit(AccessOp{Bit(h, 11), width, Addressing::kOffset}, t, n, 0,
           index << static_cast<int>(width));
}

void IfThenOrHint(Translator& out, uint32_t h) {
  if (Bits(h, 3, 0) == 0) return Hint(out, Bits(h, 7, 4));
  if (out.isa() == Isa::kArmV6M) return out.Undefined();
  out.StartItBlock(Bits(h, 7, 0));
}

void Miscellaneous(Translator& out, uint32_t h) {
  const uint32_t d = Bits(h, 2, 0);
  const uint32_t m = Bits(h, 5, 3);
  const uint32_t low = Bits(h, 7, 0);
  switch (Bits(h, 11, 8)) {
    case 0x0:
      return out.MoveStack(kSp, Bits(h, 6, 0) * (Bit(h, 7) ? -4 : 4));
    case 0x1:
    case 0x3:
    case 0x9:
    case 0xB:
      if (out.isa() == Isa::kArmV6M) return out.Undefined();
      return out.BranchOnCompare(
          Bit(h, 11) ? Condition::kNe : Condition::kEq, d, kZero,
          static_cast<int32_t>(4 + (Bits(h, 9, 9) << 6 | Bits(h, 7, 3) << 1)));
    case 0x2:
      return Extend(out, d, m, Bit(h, 6) ? 8 : 16, !Bit(h, 7));
    case 0x4:
    case 0x5:
      return TransferMultiple(out, false, Bits(h, 8, 8) << kLr | low, kSp, true, true);
    case 0x6:
      if (Bits(h, 7, 5) != 3) return out.Undefined();
      out.System(System::kChangeMasks, 0, 0, 0, h);
      return;
    case 0xA:
      return Bits(h, 7, 6) == 2 ? out.Undefined() : Reverse(out, Bits(h, 7, 6), d, m);
    case 0xC:
    case 0xD:
      return TransferMultiple(out, true, Bits(h, 8, 8) << kPc | low, kSp, false, true);
    case 0xE:
      if (low != kSemihostingBreakpoint) return out.Raise(Trap::kBreakpoint, out.pc());
      out.System(System::kSemihost);
      return;
    case 0xF:
      return IfThenOrHint(out, h);
    default:
      return out.Undefined();
  }
}

void ConditionalBranch(Translator& out, uint32_t h) {
  const uint32_t condition = Bits(h, 11, 8);
  if (condition == 15) return out.Raise(Trap::kSystemCall, 0);
  // UDF #255 is what __builtin_trap() compiles to.
  if (h == 0xDEFF) return out.Raise(Trap::kDeliberate, h);
  if (condition == 14 || out.in_it_block()) return out.Undefined();
  out.BranchOnFlags(static_cast<Condition>(condition),
                    static_cast<int32_t>(4 + SignExtend(Bits(h, 7, 0) << 1, 9)));
}

void Decode(Translator& out, uint32_t h) {
  const bool flags = !out.in_it_block();
  const uint32_t d = Bits(h, 2, 0);
  const uint32_t n = Bits(h, 5, 3);
  const uint32_t imm5 = Bits(h, 10, 6);
  const uint32_t reg = Bits(h, 10, 8);
  const uint32_t imm8 = Bits(h, 7, 0);
  // clang-format off
  switch (h >> 11) {
    case 0: case 1: case 2: return ShiftByImmediate(out, h >> 11, imm5, d, n, flags);
    case 3: return AddOrSubtract(out, h);
    case 4: return out.Immediate(Alu::kMove, reg, kZero, imm8, flags);
    case 5: return out.Immediate(Alu::kSub, kDiscard, reg, imm8, true);
    case 6: return out.Immediate(Alu::kAdd, reg, reg, imm8, flags);
    case 7: return out.Immediate(Alu::kSub, reg, reg, imm8, flags);
    case 8: return Bit(h, 10) ? HighRegisters(out, h) : DataProcessing(out, h);
    case 9: return Access(out, h, Width::kWord, reg, kZero, AlignedPc(out) / 4 + imm8);
    case 10: case 11: return AccessByRegister(out, h);
    case 12: case 13: return Access(out, h, Width::kWord, d, n, imm5);
    case 14: case 15: return Access(out, h, Width::kByte, d, n, imm5);
    case 16: case 17: return Access(out, h, Width::kHalf, d, n, imm5);
    case 18: case 19: return Access(out, h, Width::kWord, reg, kSp, imm8);
    case 20: return out.Constant(reg, AlignedPc(out) + 4 * imm8);
    case 21: return out.Immediate(Alu::kAdd, reg, kSp, 4 * imm8);
    case 22: case 23: return Miscellaneous(out, h);
    case 24: case 25: return TransferMultiple(out, Bit(h, 11), imm8, reg, false, true);
    case 26: case 27: return ConditionalBranch(out, h);
    default: return out.Goto(out.pc() + 4 + SignExtend(Bits(h, 10, 0) << 1, 12));
  }
  // clang-format on
}

}  // namespace
}  // namespace thumb

void DecodeThumb16(Translator& out, uint32_t encoding) { thumb::Decode(out, encoding); }

}  // namespace dejanet::hw
