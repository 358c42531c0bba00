// Code for loads and stores that the TLB lets through, and for a stack that passes no mark.

#ifndef DEJANET_HW_MODELS_CPU_X86_MEMORY_EMITTER_H_
#define DEJANET_HW_MODELS_CPU_X86_MEMORY_EMITTER_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/memory.h"
#include "dejanet/hw_models/cpu/op.h"
#include "dejanet/hw_models/cpu/x86/alu_emitter.h"

namespace dejanet::hw::x86 {

class MemoryEmitter : public AluEmitter {
 protected:
  using AluEmitter::AluEmitter;

  void EmitAccess(AccessOp code) {
    const uint32_t size = SizeOf(code.width);
    if (code.addressing == Addressing::kOffset && op().b == kZero) {
      LookUpConstant(code.loads, size, op().imm);
    } else {
      LoadAddress(code.addressing);
      LookUpOne(code.loads, size);
    }
    const Address place = Xbyak::AddressFrame(8 * size)[rsi + rax];
    if (!code.loads) {
      mov(ecx, R(op().a));
      mov(place, ecx.changeBit(8 * size));
    } else if (code.width == Width::kWord) {
      mov(eax, place);
    } else if (code.width < Width::kWord) {
      movzx(eax, place);
    } else {
      movsx(eax, place);
    }
    if (code.addressing >= Addressing::kPreIndexed) add(R(op().b), op().imm);
    if (code.loads) Put(op().a, eax);
  }

  void EmitTransfer(Transfer kind) {
    if (Pushes(kind)) CheckStack(op().extra);
    LoadAddress(Addressing::kOffset);
    LookUp(Loads(kind), 4, 4 * op().c, Interpreter());
    // A base register in the list is loaded after it has moved, and stored before.
    if (Loads(kind)) MoveBase(op().extra);
    for (int i = 0; i < op().c; ++i) {
      const uint32_t number = RegisterOf(kind, op(), i);
      const Address place = dword[rsi + rax + 4 * i];
      mov(ecx, Loads(kind) ? place : R(number));
      if (Loads(kind)) {
        Put(number, ecx);
      } else {
        mov(place, ecx);
      }
    }
    if (!Loads(kind)) MoveBase(op().extra);
  }

  void EmitGrowStack() {
    CheckStack(op().imm);
    Put(op().a, ecx);
  }

 private:
  static uint32_t SizeOf(Width width) {
    if (width == Width::kWord) return 4;
    return width == Width::kHalf || width == Width::kSignedHalf ? 2 : 1;
  }

  // Into eax.
  void LoadAddress(Addressing addressing) {
    if (addressing == Addressing::kIndexed) {
      mov(eax, R(op().c));
      if (op().imm != 0) shl(eax, op().imm);
      return add(eax, R(op().b));
    }
    mov(eax, R(op().b));
    if (addressing != Addressing::kPostIndexed && op().imm != 0) add(eax, op().imm);
  }

  void MoveBase(int32_t step) {
    if (op().a != kDiscard) add(R(op().b), step);
  }

  const Tlb& tlb() const { return core().bus.memory.tlb(); }
  const Tlb::Tags& TagsFor(bool loads) const { return loads ? tlb().readable : tlb().writable; }

  // Goes on only if the `bytes` at the address in eax are at rsi + rax on the host.
  void LookUp(bool loads, uint32_t alignment, uint32_t bytes, const Label& otherwise) {
    const uint32_t mask = Tlb::Tag(UINT32_MAX, alignment);
    // A misaligned address may go to the wrong slot, but matches in none.
    mov(ecx, eax);
    and_(ecx, mask);
    imul(esi, ecx, Tlb::kMultiplier);
    shr(esi, Tlb::kShift);
    if (bytes > alignment) {
      // If the end is on the next page it does not match, since that page has another slot.
      lea(ecx, ptr[rax + (bytes - alignment)]);
      and_(ecx, mask);
    }
    cmp(ecx, dword[PlaceOf(&TagsFor(loads)) + rsi * 4]);
    jne(otherwise);
    mov(rsi, qword[PlaceOf(&tlb().offsets) + rsi * 8]);
  }

  // Packet headers and pairs of samples are often unaligned.
  void LookUpOne(bool loads, uint32_t size) {
    if (size == 1) return LookUp(loads, 1, 1, Interpreter());
    Label& onward = NewLabel();
    LookUp(loads, size, size, Aside([this, loads, size, &onward, &interpreter = Interpreter()] {
             cmp(Field(core().traps_unaligned), 0);
             jne(interpreter);
             LookUp(loads, 1, size, interpreter);
             jmp(onward);
           }));
    L(onward);
  }

  void LookUpConstant(bool loads, uint32_t size, uint32_t address) {
    cmp(Field(TagsFor(loads)[Tlb::Slot(address)]), Tlb::Tag(address, size));
    jne(Interpreter());
    mov(eax, address);
    mov(rsi, Field(tlb().offsets[Tlb::Slot(address)]));
  }

  // Goes on, with r[b] + step in ecx, unless Core::WatchesStackAt() that move.
  void CheckStack(uint32_t step) {
    Label& onward = NewLabel();
    mov(ecx, R(op().b));
    add(ecx, step);
    cmp(ecx, Field(core().stack_watch));
    // The stacks of an RTOS's tasks usually lie below the main stack's mark.
    jb(Aside([this, &onward, &interpreter = Interpreter(), from = op().b] {
      cmp(ecx, Field(core().stack_floor));
      jb(interpreter);
      cmp(ecx, Field(core().task_floor));
      jb(interpreter);
      mov(eax, R(from));
      cmp(eax, Field(core().stack_mark));
      jb(onward);
      jmp(interpreter);
    }));
    L(onward);
  }
};

}  // namespace dejanet::hw::x86

#endif  // DEJANET_HW_MODELS_CPU_X86_MEMORY_EMITTER_H_
