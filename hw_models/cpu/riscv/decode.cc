// Decodes the 32-bit instructions of RV32IMA and Zicsr.

#include "dejanet/hw_models/cpu/riscv/opcodes.h"
#include "dejanet/hw_models/cpu/riscv/riscv_cpu.h"
#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw {
namespace riscv {
namespace {

constexpr Alu kBasic[] = {Alu::kAdd, Alu::kLsl, Alu::kLess, Alu::kLessUnsigned,
                          Alu::kXor, Alu::kLsr, Alu::kOr,   Alu::kAnd};
constexpr Alu kMultiplies[] = {
    Alu::kMultiply, Alu::kHighProduct,    Alu::kHighProductMixed, Alu::kHighProductUnsigned,
    Alu::kDivide,   Alu::kDivideUnsigned, Alu::kRemainder,        Alu::kRemainderUnsigned};

uint32_t Rd(uint32_t w) { return Bits(w, 11, 7) == 0 ? uint32_t{kDiscard} : Bits(w, 11, 7); }
uint32_t Rs1(uint32_t w) { return Bits(w, 19, 15); }
uint32_t Rs2(uint32_t w) { return Bits(w, 24, 20); }
uint32_t Funct3(uint32_t w) { return Bits(w, 14, 12); }
uint32_t ImmI(uint32_t w) { return SignExtend(w >> 20, 12); }

// `la sp, ADDRESS` ends in an ADDI, which switches stacks and grows none.
bool FollowsUpperHalfOfSp(const Translator& out) {
  const uint32_t previous = Bits(out.Fetch(out.pc() - 4, 4).value_or(0), 11, 0);
  return previous == (kSp << 7 | kLui) || previous == (kSp << 7 | kAuipc);
}

void WithImmediate(Translator& out, uint32_t w) {
  Alu alu = kBasic[Funct3(w)];
  if (alu == Alu::kLsr && w >> 25 == kAlternate) alu = Alu::kAsr;
  if ((alu == Alu::kLsl || alu == Alu::kLsr) && w >> 25 != 0) return out.Undefined();
  if (alu == Alu::kAdd && Rs1(w) == 0) return out.Constant(Rd(w), ImmI(w));
  if (alu == Alu::kAdd && Rd(w) == kSp && Rs1(w) == kSp && !FollowsUpperHalfOfSp(out)) {
    return out.MoveStack(kSp, ImmI(w));
  }
  out.Immediate(alu, Rd(w), Rs1(w), ImmI(w));
}

void WithRegisters(Translator& out, uint32_t w) {
  Alu alu = kBasic[Funct3(w)];
  if (w >> 25 == 1) {
    alu = kMultiplies[Funct3(w)];
  } else if (w >> 25 == kAlternate && (alu == Alu::kAdd || alu == Alu::kLsr)) {
    alu = alu == Alu::kAdd ? Alu::kSub : Alu::kAsr;
  } else if (w >> 25 != 0) {
    return out.Undefined();
  }
  if (alu <= Alu::kSub && Rd(w) == kSp && Rs1(w) == kSp) return out.MoveStack(kSp, alu, Rs2(w));
  out.Registers(alu == Alu::kAdd && Rs1(w) == 0 ? Alu::kMove : alu, Rd(w), Rs1(w), Rs2(w));
}

void Load(Translator& out, uint32_t w) {
  using enum Width;
  static constexpr Width kWidths[] = {kSignedByte, kSignedHalf, kWord, kWord, kByte, kHalf};
  if (Funct3(w) == 3 || Funct3(w) > 5) return out.Undefined();
  out.Emit(AccessOp{true, kWidths[Funct3(w)], Addressing::kOffset}, Rd(w), Rs1(w), 0, ImmI(w));
}

void Store(Translator& out, uint32_t w) {
  if (Funct3(w) > 2) return out.Undefined();
  out.Emit(AccessOp{false, static_cast<Width>(Funct3(w)), Addressing::kOffset}, Rs2(w), Rs1(w), 0,
           SignExtend(Bits(w, 31, 25) << 5 | Bits(w, 11, 7), 12));
}

void Branch(Translator& out, uint32_t w) {
  using enum Condition;
  static constexpr Condition kConditions[] = {kEq, kNe, kEq, kEq, kLt, kGe, kCc, kCs};
  if (Funct3(w) / 2 == 1) return out.Undefined();
  const uint32_t offset =
      Bits(w, 31, 31) << 12 | Bits(w, 7, 7) << 11 | Bits(w, 30, 25) << 5 | Bits(w, 11, 8) << 1;
  out.BranchOnCompare(kConditions[Funct3(w)], Rs1(w), Rs2(w),
                      static_cast<int32_t>(SignExtend(offset, 13)));
}

void JumpAndLink(Translator& out, uint32_t w) {
  const uint32_t offset =
      Bits(w, 31, 31) << 20 | Bits(w, 19, 12) << 12 | Bits(w, 20, 20) << 11 | Bits(w, 30, 21) << 1;
  const uint32_t target = out.pc() + SignExtend(offset, 21);
  if (Rd(w) == kDiscard) {
    out.Goto(target);
  } else {
    out.Call(target, Rd(w));
  }
}

void JumpToRegister(Translator& out, uint32_t w) {
  if (Funct3(w) != 0) return out.Undefined();
  const bool overwrites_base = Rd(w) == Rs1(w);
  if (overwrites_base) out.Registers(Alu::kMove, kTemp, kZero, Rs1(w));
  if (Rd(w) != kDiscard) out.Constant(Rd(w), out.next_pc());
  out.Jump(overwrites_base ? uint32_t{kTemp} : Rs1(w), ImmI(w));
}

void Atomic(Translator& out, uint32_t w) {
  const uint32_t operation = w >> 27;
  if (Funct3(w) != 2 || (operation > 3 && operation % 4 != 0) || (operation == 2 && Rs2(w) != 0)) {
    return out.Undefined();
  }
  out.System(RiscvSystem::kAtomic, Rd(w), Rs1(w), Rs2(w), operation);
}

bool IsSemihostingCall(const Translator& out) {
  return out.Fetch(out.pc() - 4, 4) == 0x01F01013U && out.Fetch(out.pc() + 4, 4) == 0x40705013U;
}

void System(Translator& out, uint32_t w) {
  if (Funct3(w) % 4 != 0) {
    out.System(RiscvSystem::kCsr, Rd(w), Rs1(w), 0, w);
  } else if (w == kEcall) {
    out.Raise(Trap::kSystemCall, 0);
  } else if (w == kEbreak && IsSemihostingCall(out)) {
    out.System(RiscvSystem::kSemihost);
  } else if (w == kEbreak) {
    out.Raise(Trap::kBreakpoint, 0);
  } else if (w == kMret) {
    out.System(RiscvSystem::kReturn, kTemp);
    out.Jump(kTemp);
  } else if (w == kWfi) {
    out.System(RiscvSystem::kWaitForInterrupt);
  } else {
    out.Undefined();
  }
}

void Decode(Translator& out, uint32_t w) {
  // clang-format off
  switch (Bits(w, 6, 0)) {
    case kLoad: return Load(out, w);
    case kFence: return Funct3(w) > 1 ? out.Undefined() : void();
    case kOpImm: return WithImmediate(out, w);
    case kAuipc: return out.Constant(Rd(w), out.pc() + (w & ~0xFFFU));
    case kStore: return Store(out, w);
    case kAtomic: return Atomic(out, w);
    case kOp: return WithRegisters(out, w);
    case kLui: return out.Constant(Rd(w), w & ~0xFFFU);
    case kBranch: return Branch(out, w);
    case kJalr: return JumpToRegister(out, w);
    case kJal: return JumpAndLink(out, w);
    case kSystem: return System(out, w);
    default: return out.Undefined();
  }
  // clang-format on
}

}  // namespace
}  // namespace riscv

void DecodeRiscv(Translator& out, uint32_t encoding) { riscv::Decode(out, encoding); }

}  // namespace dejanet::hw
