// Code for the DSP ops that filters and string functions are made of.

#ifndef DEJANET_HW_MODELS_CPU_X86_DSP_EMITTER_H_
#define DEJANET_HW_MODELS_CPU_X86_DSP_EMITTER_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/arm/lanes.h"
#include "dejanet/hw_models/cpu/op.h"
#include "dejanet/hw_models/cpu/x86/memory_emitter.h"

namespace dejanet::hw::x86 {

class DspEmitter : public MemoryEmitter {
 protected:
  using MemoryEmitter::MemoryEmitter;

  void EmitDsp(Dsp kind) {
    switch (kind) {
      case Dsp::kParallel:
        return Parallel();
      case Dsp::kSaturatingAdd:
        return SaturatingAdd();
      case Dsp::kSelect:
        return Select();
      case Dsp::kMultiplyHalves:
        MultiplyHalves();
        return Accumulate();
      case Dsp::kMultiplyWordByHalf:
        movsxd(rax, R(op().b));
        movsx(rcx, Half(op().c, op().extra != 0));
        imul(rax, rcx);
        sar(rax, 16);
        return Accumulate();
      case Dsp::kMultiplyHigh:
        return MultiplyHigh();
      case Dsp::kLongMultiplyHalves:
        // With one register for both words, the handler leaves the low one, and PutLong() the high.
        if (op().a == op().imm) return jmp(Interpreter());
        MultiplyHalves();
        return PutLong(/*accumulates=*/true);
      default:
        return jmp(Interpreter());
    }
  }

 private:
  bool Has(int bits) const { return (op().extra & bits) != 0; }
  Address Half(uint32_t number, bool is_high) const {
    return word[PlaceOfRegister(number) + (is_high ? 2 : 0)];
  }

  void LoadLane(const Reg32& to, uint32_t number, int index, int bits, bool is_signed) {
    const Address lane = Xbyak::AddressFrame(bits)[PlaceOfRegister(number) + index * bits / 8];
    if (is_signed) return movsx(to, lane);
    movzx(to, lane);
  }

  // From the top lane down, with the result in esi and the GE flags in r8.
  void Parallel() {
    const Lanes lanes(op());
    xor_(esi, esi);
    xor_(r8d, r8d);
    for (int i = 32 / lanes.bits - 1; i >= 0; --i) {
      LoadLane(eax, op().b, i, lanes.bits, lanes.is_signed);
      LoadLane(ecx, op().c, lanes.Partner(i), lanes.bits, lanes.is_signed);
      if (lanes.Subtracts(i)) neg(ecx);
      add(eax, ecx);
      if (lanes.manner == Lanes::kSaturating) Clamp(lanes.least(), lanes.most());
      if (lanes.manner == Lanes::kHalving) sar(eax, 1);
      if (lanes.manner == Lanes::kWrapping) {
        cmp(eax, lanes.LeastForGe(i));
        setge(cl);
        for (int flag = 0; flag < lanes.bits / 8; ++flag) lea(r8d, ptr[rcx + r8 * 2]);
      }
      and_(eax, (1 << lanes.bits) - 1);
      shl(esi, lanes.bits);
      or_(esi, eax);
    }
    if (lanes.manner == Lanes::kWrapping) mov(Field(core().lanes_ge), r8b);
    Put(op().a, esi);
  }

  void Select() {
    // The first product puts each flag at the bottom of its byte, and the second fills the byte.
    movzx(ecx, Field(core().lanes_ge));
    imul(ecx, ecx, 0x00204081);
    and_(ecx, 0x01010101);
    imul(ecx, ecx, 0xFF);
    mov(eax, R(op().b));
    xor_(eax, R(op().c));
    and_(eax, ecx);
    xor_(eax, R(op().c));
    Put(op().a, eax);
  }

  void SaturatingAdd() {
    mov(ecx, R(op().b));
    if (Has(1)) {
      add(ecx, ecx);
      jo(Interpreter());
    }
    mov(eax, R(op().c));
    if (Has(2)) {
      sub(eax, ecx);
    } else {
      add(eax, ecx);
    }
    jo(Interpreter());
    Put(op().a, eax);
  }

  void MultiplyPair(const Reg64& product, bool is_high) {
    movsx(product, Half(op().b, is_high != Has(kSwapFirst)));
    movsx(rsi, Half(op().c, is_high != Has(kSwapSecond)));
    imul(product, rsi);
  }

  // Into rax.
  void MultiplyHalves() {
    MultiplyPair(rax, false);
    if (Has(kPlusHigh | kMinusHigh)) MultiplyPair(rcx, true);
    if (Has(kPlusHigh)) add(rax, rcx);
    if (Has(kMinusHigh)) sub(rax, rcx);
  }

  // r[a] = rax + r[imm], if that fits.
  void Accumulate() {
    movsxd(rcx, R(op().imm));
    add(rax, rcx);
    movsxd(rcx, eax);
    cmp(rax, rcx);
    jne(Interpreter());
    Put(op().a, eax);
  }

  void MultiplyHigh() {
    movsxd(rax, R(op().b));
    movsxd(rcx, R(op().c));
    imul(rax, rcx);
    if (Has(2)) neg(rax);
    if (Has(1)) {
      mov(ecx, 1U << 31);
      add(rax, rcx);
    }
    shr(rax, 32);
    add(eax, R(op().imm));
    Put(op().a, eax);
  }
};

}  // namespace dejanet::hw::x86

#endif  // DEJANET_HW_MODELS_CPU_X86_DSP_EMITTER_H_
