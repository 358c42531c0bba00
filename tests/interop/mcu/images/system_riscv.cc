// A RISC-V hart's traps and CSRs, and the virt machine's flash.

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

namespace {

constexpr uintptr_t kFlash = 0x20040000;
constexpr uint32_t kBreakpoint = 3;

void AwaitFlash() {
  while ((Register(kFlash) & 0x80) == 0) {
  }
  Register(kFlash) = 0x00FF00FF;
}

}  // namespace

extern "C" {

// Goes on after the faulting instruction, which is four bytes long.
void OnTrap(uint32_t cause, uint32_t value, uint32_t status) {
  Show("cause", cause);
  // After a breakpoint, mtval may be zero or its address. QEMU's versions differ.
  uint32_t address = 0;
  asm volatile("csrr %0, mepc" : "=r"(address));
  Show("value", cause == kBreakpoint && value == address ? 0 : value);
  Show("status", status);
}

[[gnu::naked, gnu::aligned(4)]] void Trap_Handler() {
  asm(R"(addi sp, sp, -16;  sw ra, 0(sp)
      csrr a0, mcause;  csrr a1, mtval;  csrr a2, mstatus;  call OnTrap
      csrr t0, mepc;  addi t0, t0, 4;  csrw mepc, t0
      lw ra, 0(sp);  addi sp, sp, 16;  mret)");
}

[[gnu::naked]] void RaiseTraps() {
  asm(R"(.option push;  .option norvc
      ecall;  ebreak;  csrw mhartid, zero;  .word 0xFFFFFFFF
      csrsi mstatus, 8
      li t0, 0x00200000;  lw t0, 4(t0)
      li t0, 0x00200000;  sb t0, 9(t0)
      ret
      .option pop)");
}
}

int main() {
  RaiseTraps();
  uint32_t old = 0;
  asm volatile("csrwi mscratch, 21\n csrci mscratch, 4\n csrrs %0, mscratch, %1"
               : "=r"(old)
               : "r"(64));
  Show("scratch", old);

  Register(kFlash) = 0x00200020;
  Register(kFlash) = 0x00D000D0;
  AwaitFlash();
  Register(kFlash) = 0x00400040;
  Register(kFlash + 8) = 0x12345678;
  AwaitFlash();
  Show("erased", Register(kFlash + 4));
  Show("programmed", Register(kFlash + 8));
  return 0;
}
