// Firmware that sleeps between the ticks of a 1 kHz timer, for a minute.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace {

constexpr uint32_t kTicks = 60'000;
volatile uint32_t ticks = 0;

}  // namespace

#ifdef __riscv

uint64_t deadline = 0;

void SetNextTick() {
  deadline += 10'000;
  Register(0x02004004) = deadline >> 32;
  Register(0x02004000) = deadline;
}

extern "C" [[gnu::interrupt, gnu::aligned(4), gnu::flatten]] void Trap_Handler() {
  ticks = ticks + 1;
  SetNextTick();
}

void StartTicks() {
  SetNextTick();
  asm volatile("csrs mie, %0" ::"r"(1 << 7));
  RestoreInterrupts(1);
}

#else

extern "C" void SysTick_Handler() { ticks = ticks + 1; }

void StartTicks() {
  Register(0xE000E014) = 25'000 - 1;
  Register(0xE000E018) = 0;
  Register(0xE000E010) = 7;
}

#endif

int main() {
  StartTicks();
  while (ticks < kTicks) WaitForInterrupt();
  return 0;
}
