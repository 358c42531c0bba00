// Code for floating point, in the cases where IEEE 754 leaves the host no choice of result, and
// FPSCR's flags cannot change: both round to the nearest and keep subnormal numbers, the inexact
// flag is already set, and the result is finite and did not underflow. SoftFloat does the rest.

#ifndef DEJANET_HW_MODELS_CPU_X86_FLOAT_EMITTER_H_
#define DEJANET_HW_MODELS_CPU_X86_FLOAT_EMITTER_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "dejanet/hw_models/cpu/arm/soft_float.h"
#include "dejanet/hw_models/cpu/op.h"
#include "dejanet/hw_models/cpu/x86/dsp_emitter.h"

namespace dejanet::hw::x86 {

// FPSCR's flush to zero, rounding mode and inexact flag, and what they must be.
inline constexpr uint32_t kFloatModeBits = 0x01C00010;
inline constexpr uint32_t kUsualFloatMode = 0x10;

class FloatEmitter : public DspEmitter {
 protected:
  using DspEmitter::DspEmitter;

  // What the code relies on. It is checked once in a trace, and after the interpreter has run.
  enum Fact : uint8_t { kFloatReady = 1, kUsualMode = 2 };

  void Check(uint8_t facts, const Label& otherwise) {
    if ((facts & kFloatReady) != 0) {
      cmp(Field(core().float_ready), 0);
      je(otherwise);
    }
    if ((facts & kUsualMode) != 0) {
      mov(eax, R(kFpscr));
      and_(eax, kFloatModeBits);
      cmp(eax, Field(core().host_float_mode));
      jne(otherwise);
    }
  }
  void Require(Fact fact) {
    if ((known_ & fact) == 0) Check(fact, Interpreter());
    known_ |= fact;
  }
  uint8_t known() const { return known_; }
  void ForgetAllBut(uint8_t facts) { known_ &= facts; }

  void EmitFloat(FloatOp code) {
    is_double_ = code.is_double;
    if (code.kind == Float::kCopyFlags) return CopyFlags();
    if (!IsCompiled(code.kind)) return jmp(Interpreter());
    Require(kUsualMode);
    if (code.kind <= Float::kSquareRoot) return Arithmetic(code.kind);
    if (code.kind == Float::kCompare) return Compare();
    if (code.kind <= Float::kToSigned) return ToInteger(code.kind == Float::kToSigned);
    FromInteger(code.kind == Float::kFromSigned);
  }

 private:
  bool IsCompiled(Float kind) const {
    // Like the rest it is rounded correctly, so a host that lacks it is only slower.
    if (kind == Float::kMultiplyAdd) return __builtin_cpu_supports("fma");
    if (kind <= Float::kSquareRoot || kind == Float::kCompare) return true;
    if (kind < Float::kToUnsigned || op().b != 32 || op().imm != 0) return false;
    return kind >= Float::kFromUnsigned ||
           static_cast<Rounding>(op().extra) == Rounding::kTowardZero;
  }

  void Load(const Xmm& to, uint32_t number) {
    if (is_double_) return movsd(to, ptr[PlaceOfRegister(number)]);
    if (const std::optional<Xmm> copy = CopyOf(number)) return movaps(to, *copy);
    movss(to, R(number));
  }
  void StoreResult() {
    if (is_double_) {
      movsd(ptr[PlaceOfRegister(op().a)], xmm0);
      UpdateCopy(op().a);
      return UpdateCopy(op().a + 1);
    }
    movss(R(op().a), xmm0);
    if (const std::optional<Xmm> copy = CopyOf(op().a)) movaps(*copy, xmm0);
  }

  void Arithmetic(Float kind) {
    if (kind == Float::kMultiplyAdd) {
      Load(xmm0, op().a);
      Load(xmm1, op().b);
      Load(xmm2, op().c);
      MultiplyAdd();
    } else {
      Load(xmm0, kind == Float::kSquareRoot ? op().c : op().b);
      Load(xmm1, op().c);
      Calculate(kind);
    }
    // A sum that small is exact, and no root is that small.
    CheckResult(/*may_underflow=*/kind >= Float::kMultiply && kind != Float::kSquareRoot);
    StoreResult();
  }

  void Calculate(Float kind) {
    // clang-format off
    switch (kind) {
      case Float::kAdd: return is_double_ ? addsd(xmm0, xmm1) : addss(xmm0, xmm1);
      case Float::kSub: return is_double_ ? subsd(xmm0, xmm1) : subss(xmm0, xmm1);
      case Float::kMultiply: return is_double_ ? mulsd(xmm0, xmm1) : mulss(xmm0, xmm1);
      case Float::kDivide: return is_double_ ? divsd(xmm0, xmm1) : divss(xmm0, xmm1);
      default: return is_double_ ? sqrtsd(xmm0, xmm0) : sqrtss(xmm0, xmm0);
    }
    // clang-format on
  }

  // xmm0 += xmm1 * xmm2, with the signs that imm gives.
  void MultiplyAdd() {
    using Code = Xbyak::CodeGenerator;
    using Fused = void (Code::*)(const Xmm&, const Xmm&, const Xbyak::Operand&);
    static constexpr Fused kForms[2][4] = {
        {&Code::vfmadd231ss, &Code::vfnmadd231ss, &Code::vfmsub231ss, &Code::vfnmsub231ss},
        {&Code::vfmadd231sd, &Code::vfnmadd231sd, &Code::vfmsub231sd, &Code::vfnmsub231sd}};
    (this->*kForms[is_double_][op().imm])(xmm0, xmm1, xmm2);
  }

  // Looks at the exponent of xmm0. The least normal one may come of rounding a tiny result up.
  void CheckResult(bool may_underflow) {
    // The exponent's lowest bit, once it is at the top of 32.
    const uint32_t one = 1U << (32 - (is_double_ ? kDoubleFloat : kSingleFloat).exponent_bits);
    const uint32_t least = may_underflow ? 2 * one : 0;
    movq(rax, xmm0);
    if (is_double_) shr(rax, 32);
    lea(eax, ptr[rax + rax - least]);
    cmp(eax, -one - least);
    if (!may_underflow) return jae(Interpreter());
    Label& onward = NewLabel();
    const int bits = is_double_ ? 64 : 32;
    jae(Aside([this, &onward, &interpreter = Interpreter(), least, bits, &factors = op()] {
      // Silence is common, and a factor of zero makes a small result exact.
      add(eax, least);
      jnc(interpreter);
      const Xbyak::Reg factor = rax.changeBit(bits);
      for (const uint8_t number : {factors.b, factors.c}) {
        mov(factor, ptr[PlaceOfRegister(number)]);
        add(factor, factor);
        jz(onward);
      }
      jmp(interpreter);
    }));
    L(onward);
  }

  void Compare() {
    Load(xmm0, op().b);
    Load(xmm1, op().c);
    if (is_double_) {
      ucomisd(xmm0, xmm1);
    } else {
      ucomiss(xmm0, xmm1);
    }
    jp(Interpreter());
    mov(eax, 0b0010U << 28);
    mov(ecx, 0b0110U << 28);
    cmove(eax, ecx);
    mov(ecx, 0b1000U << 28);
    cmovb(eax, ecx);
    mov(ecx, R(kFpscr));
    and_(ecx, 0x0FFFFFFF);
    or_(eax, ecx);
    Put(kFpscr, eax);
  }

  // As Core::SetConditionFlags().
  void CopyFlags() {
    mov(eax, R(kFpscr));
    bt(eax, 29);
    setc(Field(core().carry));
    bt(eax, 28);
    setc(Field(core().overflow));
    mov(ecx, eax);
    shr(ecx, 31);
    shl(rcx, 63);
    not_(eax);
    shr(eax, 30);
    and_(eax, 1);
    or_(rax, rcx);
    mov(Field(core().result), rax);
  }

  // By way of 64 bits, where a NaN and all that is too large stay out of range.
  void ToInteger(bool is_signed) {
    Load(xmm0, op().c);
    if (!is_double_) cvtss2sd(xmm0, xmm0);
    cvttsd2si(rax, xmm0);
    if (is_signed) {
      movsxd(rcx, eax);
    } else {
      mov(ecx, eax);
    }
    cmp(rax, rcx);
    jne(Interpreter());
    Put(op().a, eax);
  }

  void FromInteger(bool is_signed) {
    mov(eax, R(op().c));
    if (is_signed) cdqe();
    xorps(xmm0, xmm0);
    cvtsi2sd(xmm0, rax);
    if (!is_double_) cvtsd2ss(xmm0, xmm0);
    StoreResult();
  }

  bool is_double_ = false;
  uint8_t known_ = 0;
};

}  // namespace dejanet::hw::x86

#endif  // DEJANET_HW_MODELS_CPU_X86_FLOAT_EMITTER_H_
