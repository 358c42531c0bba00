// The scheduler's port to Cortex-M: tasks on the process stack, SysTick, PendSV and SVC.

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/scheduler.h"
#include "tests/interop/mcu/images/show.h"

namespace {

constexpr uintptr_t kIser = 0xE000E100;
constexpr uintptr_t kIspr = 0xE000E200;
constexpr uintptr_t kIcsr = 0xE000ED04;

alignas(8) uint32_t first_frame[8];

void Pend(int interrupt) {
  Register(kIspr) = 1U << interrupt;
  asm volatile("dsb\n isb" ::: "memory");
}

void ShowActive(const char* name) { Show(name, Register(kIcsr) & 0x1FF); }

}  // namespace

extern "C" {

[[gnu::naked]] uint32_t SystemCall(uint32_t /*argument*/) { asm("svc 0\n bx lr"); }

[[gnu::naked]] void SVC_Handler() {
  asm(".syntax unified\n mrs r1, psp\n ldr r0, [r1]\n adds r0, #100\n str r0, [r1]\n bx lr");
}

[[gnu::naked]] void PendSV_Handler() {
  asm(R"(.syntax unified
      mrs r0, psp;  subs r0, #32;  stm r0!, {r4-r7}
      mov r4, r8;  mov r5, r9;  mov r6, r10;  mov r7, r11;  stm r0!, {r4-r7};  subs r0, #32
      bl SwitchTask
      adds r0, #16;  ldm r0!, {r4-r7};  mov r8, r4;  mov r9, r5;  mov r10, r6;  mov r11, r7
      msr psp, r0;  subs r0, #32;  ldm r0!, {r4-r7}
      movs r0, #2;  mvns r0, r0;  bx r0)");
}

void SysTick_Handler() { Register(kIcsr) = 1 << 28; }

// Interrupt 25 is more urgent than 24, and 26 is as urgent as 24.
void Interrupt24_Handler() {
  ShowActive("outer begins");
  Pend(26);
  Pend(25);
  ShowActive("outer ends");
}
void Interrupt25_Handler() { ShowActive("nested"); }
void Interrupt26_Handler() { ShowActive("chained"); }
}

uint32_t* PrepareTask(uint32_t* top, void (*task)(uint32_t), uint32_t argument) {
  top[-1] = 1 << 24;
  top[-2] = reinterpret_cast<uintptr_t>(task) & ~1U;
  top[-8] = argument;
  return top - 16;
}

void StartTasks() {
  asm volatile("msr psp, %0" ::"r"(first_frame + 8));
  Register(0xE000ED20) = 0xC0C00000;  // SysTick and PendSV are the least urgent.
  Register(0xE000E418) = 0x00804080;
  Register(kIser) = 7 << 24;
  Register(0xE000E014) = 997;
  Register(0xE000E018) = 0;
  Register(0xE000E010) = 7;
}

void RaiseNestedInterrupts() {
  const uint32_t were_on = DisableInterrupts();
  Pend(24);
  Show("masked", Register(kIspr));
  RestoreInterrupts(were_on);
  ShowActive("back");
}
