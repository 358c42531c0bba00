// A Cortex-M's faults, masks and privilege, and the MPS2's timers.

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

namespace {

constexpr uintptr_t kTimer = 0x40000000;
constexpr uintptr_t kDualTimer = 0x40002000;
constexpr uintptr_t kWatchdog = 0x40008000;
constexpr uintptr_t kIcsr = 0xE000ED04;
constexpr uintptr_t kCfsr = 0xE000ED28;

volatile uint32_t interrupts = 0;

void ShowInterrupt() {
  Show("interrupt", Register(kIcsr) & 0x1FF);
  interrupts = interrupts + 1;
}

void SleepUntil(uint32_t count) {
  while (interrupts < count) {
    DisableInterrupts();
    if (interrupts < count) WaitForInterrupt();
    RestoreInterrupts(1);
  }
}

void TryTimers() {
  Register(0xE000E100) = 1 << 8 | 1 << 10;
  Register(kTimer + 8) = 25'000;
  Register(kTimer) = 9;
  SleepUntil(1);
  Register(kDualTimer) = 2000;
  Register(kDualTimer + 8) = 0xA7;
  SleepUntil(2);
  Show("one shot", Register(kDualTimer + 4));
  Register(kWatchdog) = 25'000;
  Register(kWatchdog + 8) = 1;
  while (interrupts < 3) {
  }
}

#if __ARM_ARCH >= 7
void TryMasksAndFaults() {
  Register<uint8_t>(0xE000E400 + 20) = 0x80;
  Register(0xE000E100) = 1 << 20;
  asm volatile("msr basepri, %0" ::"r"(0x80));
  Register(0xE000EF00) = 20;
  asm volatile("msr basepri_max, %0\n isb" ::"r"(0xC0));
  Show("held", Register(0xE000E200));
  asm volatile("msr basepri, %0\n isb" ::"r"(0x90) : "memory");

  Register(0x22000000 + 32 * (reinterpret_cast<uintptr_t>(&interrupts) & 0xFFFFF) + 4 * 9) = 1;
  Show("bit-band", interrupts);

  Register(0xE000ED24) = 7 << 16;
  Register(0xE000ED14) = 0x210;
  asm volatile("udf.w #0");
  asm volatile("udiv r0, %0, %0" ::"r"(0) : "r0");
  asm volatile("ldr.w r0, [%0]" ::"r"(0x30000000) : "r0");
  Show("address", Register(0xE000ED38));
  asm volatile("ldrex r0, [%0]" ::"r"(0x20000002) : "r0");
  asm volatile("cpsid i\n udf.w #0\n cpsie i");

  uint32_t masked = 0;
  asm volatile("msr control, %1\n isb\n cpsid i\n mrs %0, control" : "=r"(masked) : "r"(1));
  Show("control", masked);
  asm volatile("str.w %0, [%0]" ::"r"(kIcsr));
  asm volatile("svc 0");
}
#else
void TryMasksAndFaults() {}
#endif

}  // namespace

extern "C" {

// Goes on after the faulting instruction, which is four bytes long.
void OnFault(uint32_t* frame) {
  Show("fault", Register(kIcsr) & 0x1FF);
  Show("cfsr", Register(kCfsr));
  Show("hfsr", Register(kCfsr + 4));
  Register(kCfsr) = ~0U;
  Register(kCfsr + 4) = ~0U;
  frame[6] += 4;
}

[[gnu::naked]] void HardFault_Handler() {
  asm("mov r0, sp\n push {r4, lr}\n bl OnFault\n pop {r4, pc}");
}
[[gnu::alias("HardFault_Handler")]] void BusFault_Handler();
[[gnu::alias("HardFault_Handler")]] void UsageFault_Handler();

void SVC_Handler() { asm volatile("msr control, %0" ::"r"(0)); }

void NMI_Handler() {
  Register(kWatchdog + 12) = 1;
  Register(kWatchdog + 8) = 0;
  ShowInterrupt();
}

void Interrupt8_Handler() {
  Register(kTimer) = 0;
  Register(kTimer + 12) = 1;
  ShowInterrupt();
}

void Interrupt10_Handler() {
  Register(kDualTimer + 12) = 1;
  ShowInterrupt();
}

void Interrupt20_Handler() { ShowInterrupt(); }
}

int main() {
  TryTimers();
  TryMasksAndFaults();
  asm volatile("sev\n wfe");
  return 0;
}
