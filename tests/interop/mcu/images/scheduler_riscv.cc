// The scheduler's port to RISC-V: the timer switches tasks, and the UART's interrupt nests in the
// software interrupt's handler.

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/scheduler.h"
#include "tests/interop/mcu/images/show.h"

namespace {

constexpr uintptr_t kSoftwareInterrupt = 0x02000000;
constexpr uintptr_t kUartEnables = 0x10000001;
constexpr uintptr_t kClaim = 0x0C200004;
constexpr uint32_t kTimerBit = 1 << 7;
// A frame has each register at its number, with mepc in place of x0.
constexpr int kA0 = 10;

volatile bool has_nested = false;
volatile bool has_handled = false;

void SetNextTick() {
  Register(0x02004004) = 0;
  Register(0x02004000) = Register(0x0200BFF8) + 397;
}

void OnSoftwareInterrupt() {
  Register(kSoftwareInterrupt) = 0;
  Print("outer begins\n");
  asm volatile("csrc mie, %0" ::"r"(kTimerBit));
  has_nested = false;
  Register<uint8_t>(kUartEnables) = 2;
  RestoreInterrupts(1);
  while (!has_nested) {
  }
  DisableInterrupts();
  asm volatile("csrs mie, %0" ::"r"(kTimerBit));
  Print("outer ends\n");
  has_handled = true;
}

void OnExternalInterrupt() {
  const uint32_t source = Register(kClaim);
  Register<uint8_t>(kUartEnables) = 0;
  Show("nested", source);
  Register(kClaim) = source;
  has_nested = true;
}

}  // namespace

extern "C" {

uint32_t* OnTrap(uint32_t* frame, uint32_t cause) {
  if (cause == 0x80000007) {
    SetNextTick();
    return SwitchTask(frame);
  }
  if (cause == 0x80000003) OnSoftwareInterrupt();
  if (cause == 0x8000000B) OnExternalInterrupt();
  if (cause == 11) {
    frame[0] += 4;
    frame[kA0] += 100;
  }
  return frame;
}

[[gnu::naked]] uint32_t SystemCall(uint32_t /*argument*/) { asm("ecall\n ret"); }

[[gnu::naked, gnu::aligned(4)]] void Trap_Handler() {
  asm(R"(.macro each_register op
      .irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
      \op x\n, 4 * \n(sp)
      .endr
      .endm
      addi sp, sp, -128;  each_register sw;  csrr t0, mepc;  sw t0, 0(sp)
      mv a0, sp;  csrr a1, mcause;  call OnTrap;  mv sp, a0
      li t0, 0x1880;  csrs mstatus, t0
      lw t0, 0(sp);  csrw mepc, t0;  each_register lw;  addi sp, sp, 128;  mret)");
}
}

uint32_t* PrepareTask(uint32_t* top, void (*task)(uint32_t), uint32_t argument) {
  uint32_t* frame = top - 32;
  frame[0] = reinterpret_cast<uintptr_t>(task);
  frame[kA0] = argument;
  return frame;
}

void StartTasks() {
  Register(0x0C000000 + 4 * 10) = 1;  // The UART's priority.
  Register(0x0C002000) = 1 << 10;
  SetNextTick();
  asm volatile("csrs mie, %0" ::"r"(0x888));
  RestoreInterrupts(1);
}

void RaiseNestedInterrupts() {
  has_handled = false;
  Register(kSoftwareInterrupt) = 1;
  while (!has_handled) {
  }
  Print("back\n");
}
