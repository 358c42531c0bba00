// Decodes the 32-bit Thumb instructions of ARMv7-M and ARMv8-M, of which ARMv6-M has a handful.

#include <bit>
#include <optional>

#include "dejanet/hw_models/cpu/arm/thumb.h"
#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw {
namespace thumb {
namespace {

uint32_t Imm12(uint32_t w) { return Bits(w, 26, 26) << 11 | Bits(w, 14, 12) << 8 | Bits(w, 7, 0); }

struct Operation {
  Alu alu;
  uint32_t d;
  uint32_t n;
  bool set_flags;

  bool takes_shifter_carry() const { return set_flags && alu >= Alu::kAnd; }
  bool moves_stack() const {
    return d == kSp && n == kSp && !set_flags && (alu == Alu::kAdd || alu == Alu::kSub);
  }
};

std::optional<Operation> OperationOf(uint32_t w) {
  const bool flags = Bit(w, 20);
  const uint32_t d = Rd(w) == kPc ? uint32_t{kDiscard} : Rd(w);
  const auto with = [&](Alu alu) { return Operation{alu, d, Rn(w), flags}; };
  // clang-format off
  switch (Bits(w, 24, 21)) {
    case 0: return with(Alu::kAnd);
    case 1: return with(Alu::kAndNot);
    case 2: return with(Rn(w) == kPc ? Alu::kMove : Alu::kOr);
    case 3: return with(Rn(w) == kPc ? Alu::kMoveNot : Alu::kOrNot);
    case 4: return with(Alu::kXor);
    case 8: return with(Alu::kAdd);
    case 10: return with(Alu::kAddCarry);
    case 11: return with(Alu::kSubCarry);
    case 13: return with(Alu::kSub);
    case 14: return with(Alu::kReverseSub);
    default: return std::nullopt;
  }
  // clang-format on
}

void WithImmediate(Translator& out, const Operation& op, uint32_t value) {
  if (op.moves_stack()) return out.MoveStack(kSp, op.alu == Alu::kAdd ? value : -value);
  out.Immediate(op.alu, op.d, op.n, value, op.set_flags);
}

void ShiftedRegister(Translator& out, uint32_t w) {
  const std::optional<Operation> op = OperationOf(w);
  if (!op || Bit(w, 15)) return DecodeDsp(out, w);
  const uint32_t type = Bits(w, 5, 4);
  const uint32_t amount = Imm5(w);
  if (op->alu == Alu::kMove)
    return ShiftByImmediate(out, type, amount, op->d, Rm(w), op->set_flags);
  uint32_t m = Rm(w);
  if (type == 0 && amount != 0 && !op->takes_shifter_carry() && !op->moves_stack()) {
    out.Emit(AluOp{op->alu, Operand::kShiftedLeft, op->set_flags}, op->d, op->n, m, amount);
    return;
  }
  if (type != 0 || amount != 0) {
    ShiftByImmediate(out, type, amount, kTemp, m, op->takes_shifter_carry());
    m = kTemp;
  }
  if (op->moves_stack()) return out.MoveStack(kSp, op->alu, m);
  out.Registers(op->alu, op->d, op->n, m, op->set_flags);
}

void ModifiedImmediate(Translator& out, uint32_t w) {
  static constexpr uint32_t kPatterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
  const std::optional<Operation> op = OperationOf(w);
  if (!op) return out.Undefined();
  const uint32_t imm = Imm12(w);
  if (imm >> 10 == 0) return WithImmediate(out, *op, Bits(imm, 7, 0) * kPatterns[imm >> 8]);
  const uint32_t value = std::rotr(0x80 | Bits(imm, 6, 0), static_cast<int>(imm >> 7));
  if (op->takes_shifter_carry()) out.Emit(Special::kSetCarry, 0, 0, 0, value >> 31);
  WithImmediate(out, *op, value);
}

void Saturate(Translator& out, uint32_t w) {
  if (Bit(w, 21) && Imm5(w) == 0) return DecodeDsp(out, w);
  ShiftByImmediate(out, Bit(w, 21) ? 2 : 0, Imm5(w), kTemp, Rn(w), false);
  out.Emit(Special::kSaturate, Rd(w), kTemp, !Bit(w, 23), (1U << Bits(w, 4, 0)) - 1);
}

void BitField(Translator& out, uint32_t w) {
  const uint32_t lowest = Imm5(w);
  const uint32_t last = Bits(w, 4, 0);
  if (Bit(w, 21)) {
    if (last < lowest) return out.Undefined();
    out.Emit(Special::kInsert, Rd(w), Rn(w) == kPc ? uint32_t{kZero} : Rn(w), lowest,
             UINT32_MAX >> (31 - last + lowest) << lowest);
    return;
  }
  if (lowest + last > 31) return out.Undefined();
  out.Emit(Bit(w, 23) ? Special::kExtract : Special::kExtractSigned, Rd(w), Rn(w),
           31 - lowest - last, 31 - last);
}

void PlainImmediate(Translator& out, uint32_t w) {
  const uint32_t imm16 = Rn(w) << 12 | Imm12(w);
  switch (Bits(w, 24, 20)) {
    case 0x00:
    case 0x0A: {
      const uint32_t value = Bit(w, 23) ? -Imm12(w) : Imm12(w);
      if (Rn(w) == kPc) return out.Constant(Rd(w), AlignedPc(out) + value);
      return WithImmediate(out, {Alu::kAdd, Rd(w), Rn(w), false}, value);
    }
    case 0x04:
      return out.Constant(Rd(w), imm16);
    case 0x0C:
      out.Immediate(Alu::kAnd, Rd(w), Rd(w), 0xFFFF);
      return out.Immediate(Alu::kOr, Rd(w), Rd(w), imm16 << 16);
    case 0x10:
    case 0x12:
    case 0x18:
    case 0x1A:
      return Saturate(out, w);
    case 0x14:
    case 0x16:
    case 0x1C:
      return BitField(out, w);
    default:
      return out.Undefined();
  }
}

// Code for a later CPU must not seem to have set a register that this one lacks. ARMv6-M reads
// ARMv7-M's masks as zero.
bool HasSpecialRegister(const Translator& out, uint32_t number) {
  if (number == kMspLimit || number == kPspLimit) return out.model().arm_version >= 8;
  return number <= kPsp || (number >= kPrimask && number <= kControl);
}

void Control(Translator& out, uint32_t w) {
  const bool is_v7 = out.model().arm_version >= 7;
  const uint32_t barrier = Bits(w, 7, 4);
  const uint32_t kind = Bits(w, 26, 20);
  const bool exists = HasSpecialRegister(out, Bits(w, 7, 0));
  if (kind == 0x38 && exists && (out.model().has_dsp || !Bit(w, 10))) {
    out.System(System::kWriteSpecial, 0, Rn(w), Bits(w, 11, 10), Bits(w, 7, 0));
  } else if (kind == 0x3E && exists) {
    out.System(System::kReadSpecial, Rd(w), 0, 0, Bits(w, 7, 0));
  } else if (kind == 0x3A && is_v7 && Bits(w, 10, 8) == 0) {
    Hint(out, Bits(w, 7, 0));
  } else if (kind == 0x3B && is_v7 && barrier == 2) {
    out.System(System::kClearExclusive);
  } else if (kind != 0x3B || barrier < 4 || barrier > 6) {  // Barriers have nothing to wait for.
    out.Undefined();
  }
}

void BranchOrControl(Translator& out, uint32_t w) {
  const uint32_t sign = Bits(w, 26, 26);
  const uint32_t j1 = Bits(w, 13, 13);
  const uint32_t j2 = Bits(w, 11, 11);
  const bool is_v7 = out.model().arm_version >= 7;
  if (Bit(w, 12)) {
    const uint32_t offset = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                            Bits(w, 25, 16) << 12 | Bits(w, 10, 0) << 1;
    const uint32_t target = out.pc() + 4 + SignExtend(offset, 25);
    if (Bit(w, 14)) return out.Call(target, kLr);
    return is_v7 ? out.Goto(target) : out.Undefined();
  }
  if (Bit(w, 14)) return out.Undefined();
  if (Bits(w, 25, 23) == 7) return Control(out, w);
  if (!is_v7 || out.in_it_block()) return out.Undefined();
  const uint32_t offset =
      sign << 20 | j2 << 19 | j1 << 18 | Bits(w, 21, 16) << 12 | Bits(w, 10, 0) << 1;
  out.BranchOnFlags(static_cast<Condition>(Bits(w, 25, 22)),
                    static_cast<int32_t>(4 + SignExtend(offset, 21)));
}

void Multiple(Translator& out, uint32_t w) {
  if (Bit(w, 24) == Bit(w, 23) || Rn(w) == kPc) return out.Undefined();
  TransferMultiple(out, Bit(w, 20), Bits(w, 15, 0), Rn(w), Bit(w, 24), Bit(w, 21));
}

void Dual(Translator& out, uint32_t w) {
  if (Rn(w) == kPc && Bit(w, 21)) return out.Undefined();  // TrustZone's SG is among these.
  const int32_t offset = static_cast<int32_t>(Bits(w, 7, 0)) * (Bit(w, 23) ? 4 : -4);
  if (Rn(w) == kPc) out.Constant(kPc, AlignedPc(out));
  TransferList(out, Bit(w, 20), Rd(w) << 4 | Rt(w), 2, Rn(w), Bit(w, 24) ? offset : 0,
               Bit(w, 21) ? offset : 0);
}

void TableBranch(Translator& out, uint32_t w) {
  if (Rn(w) == kPc) out.Constant(kPc, out.pc() + 4);
  out.Emit(AccessOp{true, Bit(w, 4) ? Width::kHalf : Width::kByte, Addressing::kIndexed}, kTemp,
           Rn(w), Rm(w), Bits(w, 4, 4));
  out.Registers(Alu::kAdd, kTemp, kTemp, kTemp);
  out.Jump(kTemp, out.pc() + 4);
}

// With one CPU and no cache, their ordering costs nothing.
void AcquireOrRelease(Translator& out, uint32_t w) {
  if (out.model().arm_version < 8 || Bits(w, 5, 4) == 3) return out.Undefined();
  const uint32_t size = 1 << Bits(w, 5, 4);
  if (!Bit(w, 6)) {
    out.System(Bit(w, 20) ? System::kLoadAligned : System::kStoreAligned, Rt(w), Rn(w), size);
  } else if (Bit(w, 20)) {
    out.System(System::kLoadExclusive, Rt(w), Rn(w), size);
  } else {
    out.System(System::kStoreExclusive, Rm(w), Rn(w), size, Rt(w));
  }
}

void TestTarget(Translator& out, uint32_t w) {
  if (out.model().arm_version < 8 || Bit(w, 7)) return out.Undefined();
  out.System(System::kTestTarget, Rd(w), Rn(w), 0, Bit(w, 6));
}

void ExclusiveOrTable(Translator& out, uint32_t w) {
  const bool is_word = !Bit(w, 23);
  const uint32_t kind = Bits(w, 7, 5);
  if (is_word && !Bit(w, 20) && Rt(w) == kPc) return TestTarget(out, w);
  if (!is_word && Bit(w, 20) && kind == 0) return TableBranch(out, w);
  if (!is_word && Bit(w, 7)) return AcquireOrRelease(out, w);
  if (!is_word && kind != 2) return out.Undefined();
  const uint32_t size = is_word ? 4 : 1 + Bits(w, 4, 4);
  out.Immediate(Alu::kAdd, kTemp, Rn(w), is_word ? 4 * Bits(w, 7, 0) : 0);
  if (Bit(w, 20)) {
    out.System(System::kLoadExclusive, Rt(w), kTemp, size);
  } else {
    out.System(System::kStoreExclusive, is_word ? Rd(w) : Rm(w), kTemp, size, Rt(w));
  }
}

struct Address {
  Addressing addressing;
  uint32_t base;
  uint32_t imm;
};

std::optional<Address> AddressOf(const Translator& out, uint32_t w) {
  using enum Addressing;
  const uint32_t imm12 = Bits(w, 11, 0);
  if (Rn(w) == kPc) return Address{kOffset, kZero, AlignedPc(out) + (Bit(w, 23) ? imm12 : -imm12)};
  if (Bit(w, 23)) return Address{kOffset, Rn(w), imm12};
  if (Bits(w, 11, 6) == 0) return Address{kIndexed, Rn(w), Bits(w, 5, 4)};
  if (!Bit(w, 11) || (!Bit(w, 10) && !Bit(w, 8))) return std::nullopt;
  const Addressing indexed = Bit(w, 10) ? kPreIndexed : kPostIndexed;
  return Address{Bit(w, 8) ? indexed : kOffset, Rn(w), Bit(w, 9) ? Bits(w, 7, 0) : -Bits(w, 7, 0)};
}

void Single(Translator& out, uint32_t w) {
  const bool load = Bit(w, 20);
  const bool is_signed = Bit(w, 24);
  const uint32_t size = Bits(w, 22, 21);
  const std::optional<Address> at = AddressOf(out, w);
  if (!at || size == 3 || (is_signed && (!load || size == 2)) || (!load && Rn(w) == kPc)) {
    return out.Undefined();
  }
  if (load && Rt(w) == kPc && size != 2) return;  // A preload hint.
  if (Rn(w) != kPc && !Bit(w, 23) && Rd(w) == 0xE) {
    out.System(load ? System::kLoadUnprivileged : System::kStoreUnprivileged, Rt(w), Rn(w),
               1 << size, at->imm);
    if (is_signed) Extend(out, Rt(w), Rt(w), 8 << size, true);
    return;
  }
  const auto width = static_cast<Width>(is_signed ? size + 3 : size);
  if (at->base == kSp && at->addressing >= Addressing::kPreIndexed && Bit(at->imm, 31)) {
    out.Emit(Special::kGrowStack, kDiscard, kSp, 0, at->imm);
  }
  out.Emit(AccessOp{load, width, at->addressing}, Rt(w), at->base, Rm(w), at->imm);
  if (load && Rt(w) == kPc) out.Exchange(kPc);
}

void RegisterOperation(Translator& out, uint32_t w) {
  const uint32_t kind = Bits(w, 23, 20);
  const uint32_t form = Bits(w, 7, 4);
  if (Rt(w) != 15) return out.Undefined();
  if (kind < 8 && form == 0) {
    return ShiftByRegister(out, kind >> 1, Rd(w), Rn(w), Rm(w), Bit(w, 20));
  }
  if ((kind & ~5U) == 0 && form >> 2 == 2 && Rn(w) == kPc) {
    const uint32_t rotation = 8 * Bits(w, 5, 4);
    if (rotation != 0) out.Immediate(Alu::kRor, kTemp, Rm(w), rotation);
    return Extend(out, Rd(w), rotation != 0 ? uint32_t{kTemp} : Rm(w), Bit(kind, 2) ? 8 : 16,
                  !Bit(kind, 0));
  }
  if (kind == 9 && form >> 2 == 2) return Reverse(out, form & 3, Rd(w), Rm(w));
  if (kind == 11 && form == 8) return out.Registers(Alu::kLeadingZeros, Rd(w), kZero, Rm(w));
  DecodeDsp(out, w);
}

void Multiply(Translator& out, uint32_t w) {
  if (Bits(w, 22, 20) != 0 || Bits(w, 7, 5) != 0) return DecodeDsp(out, w);
  if (Rt(w) == kPc) return out.Registers(Alu::kMultiply, Rd(w), Rn(w), Rm(w));
  out.Registers(Alu::kMultiply, kTemp, Rn(w), Rm(w));
  out.Registers(Bit(w, 4) ? Alu::kSub : Alu::kAdd, Rd(w), Rt(w), kTemp);
}

void LongMultiplyOrDivide(Translator& out, uint32_t w) {
  const bool is_signed = !Bit(w, 21);
  if (Bit(w, 20) && !Bit(w, 22) && Bits(w, 7, 4) == 15) {
    out.System(System::kDivide, Rd(w), Rn(w), Rm(w), is_signed);
  } else if (!Bit(w, 20) && Bits(w, 7, 4) == 0) {
    const Special kind = is_signed ? Special::kLongMultiplySigned : Special::kLongMultiply;
    out.Emit(kind, Rt(w), Rn(w), Rm(w), Rd(w)).extra = Bit(w, 22);
  } else {
    DecodeDsp(out, w);
  }
}

// Any arithmetic that sets the stack pointer from another register answers to its limit.
void Arithmetic(Translator& out, uint32_t w, void (*decode)(Translator&, uint32_t)) {
  decode(out, w);
  if (out.model().arm_version < 8 || Rd(w) != kSp || Rn(w) == kSp) return;
  out.last_op().a = kTemp;
  SetStack(out, kTemp);
}

void Decode(Translator& out, uint32_t w) {
  const uint32_t group = Bits(w, 28, 25);
  if (group >> 2 == 2 && Bit(w, 15)) return BranchOrControl(out, w);
  if (out.isa() == Isa::kArmV6M) return out.Undefined();
  switch (group) {
    case 4:
      if (!Bit(w, 22)) return Multiple(out, w);
      return Bit(w, 24) || Bit(w, 21) ? Dual(out, w) : ExclusiveOrTable(out, w);
    case 5:
      return Arithmetic(out, w, ShiftedRegister);
    case 8:
    case 10:
      return Arithmetic(out, w, ModifiedImmediate);
    case 9:
    case 11:
      return Arithmetic(out, w, PlainImmediate);
    case 12:
      return Single(out, w);
    case 13:
      if (!Bit(w, 24)) return RegisterOperation(out, w);
      return Bit(w, 23) ? LongMultiplyOrDivide(out, w) : Multiply(out, w);
    default:
      return DecodeCoprocessor(out, w);
  }
}

}  // namespace
}  // namespace thumb

void DecodeThumb32(Translator& out, uint32_t encoding) { thumb::Decode(out, encoding); }

}  // namespace dejanet::hw
