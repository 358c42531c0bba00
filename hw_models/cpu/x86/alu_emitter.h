// Code for the ops that compute with integers.

#ifndef DEJANET_HW_MODELS_CPU_X86_ALU_EMITTER_H_
#define DEJANET_HW_MODELS_CPU_X86_ALU_EMITTER_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/op.h"
#include "dejanet/hw_models/cpu/x86/emitter.h"

namespace dejanet::hw::x86 {

// A set of the Core's flags.
enum Flags : uint8_t { kResultFlags = 1, kCarryFlag = 2, kOverflowFlag = 4, kAllFlags = 7 };

class AluEmitter : public Emitter {
 protected:
  using Emitter::Emitter;

  // Of the flags that it sets, it stores only the `needed` ones.
  void EmitAlu(AluOp code, uint8_t needed) {
    code_ = code;
    flags_ = code.set_flags && code.alu < Alu::kLess ? needed : 0;
    if (code.alu == Alu::kMove && is_immediate()) return MoveImmediate();
    if (code.alu <= Alu::kSubCarry) {
      Arithmetic();
    } else if (code.alu <= Alu::kMultiply) {
      Logic();
    } else if (code.alu <= Alu::kLongRor) {
      Shift();
    } else if (code.alu <= Alu::kHighProductUnsigned) {
      CompareOrMultiply();
    } else if (code.alu <= Alu::kRemainderUnsigned) {
      Divide();
    } else {
      Rearrange();
    }
    // Nothing from here on changes the host's flags, so a branch can test those of a subtraction.
    Put(op().a, eax);
    if ((flags_ & kResultFlags) == 0) return;
    cdqe();
    mov(Field(core().result), rax);
  }

  void EmitExtract(bool is_signed) {
    mov(eax, R(op().b));
    shl(eax, op().c);
    if (is_signed) {
      sar(eax, op().imm);
    } else {
      shr(eax, op().imm);
    }
    Put(op().a, eax);
  }

  void EmitInsert() {
    mov(eax, R(op().b));
    shl(eax, op().c);
    xor_(eax, R(op().a));
    and_(eax, op().imm);
    xor_(eax, R(op().a));
    Put(op().a, eax);
  }

  // Of eax.
  void Clamp(int32_t least, int32_t most) {
    mov(ecx, most);
    cmp(eax, ecx);
    cmovg(eax, ecx);
    mov(ecx, least);
    cmp(eax, ecx);
    cmovl(eax, ecx);
  }

  void EmitSaturate() {
    const auto most = static_cast<int32_t>(op().imm);
    mov(eax, R(op().b));
    mov(esi, eax);
    Clamp(op().c != 0 ? ~most : 0, most);
    cmp(eax, esi);
    setne(cl);
    or_(Field(core().saturated), cl);
    Put(op().a, eax);
  }

  void EmitLongMultiply(bool is_signed) {
    mov(eax, R(op().b));
    mov(ecx, R(op().c));
    Multiply(is_signed, is_signed);
    PutLong(op().extra != 0);
  }

 private:
  bool is_immediate() const { return code_.operand == Operand::kImmediate; }

  void LoadOperand(const Reg32& to) {
    if (is_immediate()) return mov(to, op().imm);
    mov(to, R(op().c));
    if (code_.operand == Operand::kShiftedLeft) shl(to, op().imm);
  }

  // Loads r[b] into eax, and calls `emit` with the operand in its shortest form.
  void WithOperands(auto emit) {
    mov(eax, R(op().b));
    if (is_immediate()) return emit(op().imm);
    if (code_.operand == Operand::kRegister) return emit(R(op().c));
    LoadOperand(ecx);
    emit(ecx);
  }

  // The host's carry is a borrow when it subtracts.
  void LoadBorrow() { cmp(Field(core().carry), 1); }
  void LoadCarry() {
    LoadBorrow();
    cmc();
  }
  void StoreCarry() {
    if ((flags_ & kCarryFlag) != 0) setc(Field(core().carry));
  }

  void MoveImmediate() {
    if (op().a != kDiscard) mov(R(op().a), op().imm);
    UpdateCopy(op().a);
    if ((flags_ & kResultFlags) != 0) mov(Field(core().result), static_cast<int32_t>(op().imm));
  }

  void Arithmetic() {
    const Alu alu = code_.alu;
    const bool adds = alu == Alu::kAdd || alu == Alu::kAddCarry;
    if (alu == Alu::kReverseSub) {
      LoadOperand(eax);
      sub(eax, R(op().b));
    } else {
      WithOperands([&](const auto& y) {
        if (alu == Alu::kAdd) return add(eax, y);
        if (alu == Alu::kSub) return sub(eax, y);
        if (adds) {
          LoadCarry();
          return adc(eax, y);
        }
        LoadBorrow();
        sbb(eax, y);
      });
    }
    if (adds) StoreCarry();
    if (!adds && (flags_ & kCarryFlag) != 0) setnc(Field(core().carry));
    if ((flags_ & kOverflowFlag) != 0) seto(Field(core().overflow));
  }

  void Logic() {
    const Alu alu = code_.alu;
    if (alu <= Alu::kXor) {
      return WithOperands([&](const auto& y) {
        if (alu == Alu::kAnd) return and_(eax, y);
        if (alu == Alu::kOr) return or_(eax, y);
        xor_(eax, y);
      });
    }
    LoadOperand(eax);
    if (alu == Alu::kAndNot || alu == Alu::kOrNot || alu == Alu::kMoveNot) not_(eax);
    if (alu == Alu::kAndNot) and_(eax, R(op().b));
    if (alu == Alu::kOrNot) or_(eax, R(op().b));
    if (alu == Alu::kMultiply) imul(eax, R(op().b));
  }

  void ShiftBy(Alu kind, const Xbyak::Reg& value, const auto& amount) {
    if (kind == Alu::kLsl) shl(value, amount);
    if (kind == Alu::kLsr) shr(value, amount);
    if (kind == Alu::kAsr) sar(value, amount);
    if (kind == Alu::kRor) ror(value, amount);
  }

  // Like Arm, the host leaves the last bit out in its carry, unless the amount is zero.
  void Shift() {
    const Alu alu = code_.alu;
    mov(eax, R(op().b));
    if (alu == Alu::kLongLsl) return LongShift(Alu::kLsl);
    if (alu == Alu::kLongLsr) return LongShift(Alu::kLsr);
    if (alu == Alu::kLongAsr) return LongShift(Alu::kAsr);
    if (alu == Alu::kRrx) {
      LoadCarry();
      rcr(eax, 1);
      return StoreCarry();
    }
    if (alu != Alu::kLongRor && is_immediate() && op().imm % 32 != 0) {
      ShiftBy(alu, eax, static_cast<int>(op().imm % 32));
      return StoreCarry();
    }
    LoadOperand(ecx);
    if ((flags_ & kCarryFlag) != 0) {
      test(cl, 31);
      jz(Interpreter());
    }
    ShiftBy(alu == Alu::kLongRor ? Alu::kRor : alu, eax, cl);
    StoreCarry();
  }

  // In 64 bits, where any amount beyond 32 does what 33 does.
  void LongShift(Alu kind) {
    LoadOperand(ecx);
    mov(esi, 33);
    cmp(cl, 33);
    cmova(ecx, esi);
    if (kind == Alu::kLsl) shl(rax, 32);
    if (kind == Alu::kAsr) cdqe();
    if ((flags_ & kCarryFlag) != 0) LoadCarry();
    ShiftBy(kind, rax, cl);
    StoreCarry();
    if (kind == Alu::kLsl) shr(rax, 32);
  }

  // rax = eax * ecx.
  void Multiply(bool first_is_signed, bool second_is_signed) {
    if (first_is_signed) cdqe();
    if (second_is_signed) movsxd(rcx, ecx);
    imul(rax, rcx);
  }

  void CompareOrMultiply() {
    const Alu alu = code_.alu;
    if (alu >= Alu::kHighProduct) {
      mov(eax, R(op().b));
      LoadOperand(ecx);
      Multiply(alu != Alu::kHighProductUnsigned, alu == Alu::kHighProduct);
      return shr(rax, 32);
    }
    WithOperands([&](const auto& y) { cmp(eax, y); });
    if (alu == Alu::kLess) {
      setl(al);
    } else {
      setb(al);
    }
    movzx(eax, al);
  }

  void Divide() {
    const Alu alu = code_.alu;
    LoadOperand(ecx);
    // The host traps on a divisor of zero, and may on one of minus one.
    lea(eax, ptr[rcx + 1]);
    cmp(eax, 1);
    jbe(Interpreter());
    mov(eax, R(op().b));
    mov(rsi, rdx);
    if (alu == Alu::kDivide || alu == Alu::kRemainder) {
      cdq();
      idiv(ecx);
    } else {
      xor_(edx, edx);
      div(ecx);
    }
    if (alu >= Alu::kRemainder) mov(eax, edx);
    mov(rdx, rsi);
  }

  // Swaps the bits of eax in `mask` with those `distance` above them.
  void SwapBits(uint32_t mask, int distance) {
    mov(ecx, eax);
    shr(ecx, distance);
    and_(eax, mask);
    and_(ecx, mask);
    shl(eax, distance);
    or_(eax, ecx);
  }

  void Rearrange() {
    const Alu alu = code_.alu;
    LoadOperand(eax);
    if (alu == Alu::kLeadingZeros) {
      lea(rcx, ptr[rax + rax + 1]);  // Never zero, for which BSR has no answer.
      bsr(rcx, rcx);
      mov(eax, 32);
      return sub(eax, ecx);
    }
    bswap(eax);
    if (alu == Alu::kSwapInHalves) ror(eax, 16);
    if (alu == Alu::kSwapSignedHalf) sar(eax, 16);
    if (alu != Alu::kReverseBits) return;
    SwapBits(0x0F0F0F0F, 4);
    SwapBits(0x33333333, 2);
    SwapBits(0x55555555, 1);
  }

  AluOp code_{};
  uint8_t flags_ = 0;  // To store.
};

}  // namespace dejanet::hw::x86

#endif  // DEJANET_HW_MODELS_CPU_X86_ALU_EMITTER_H_
