// A preemptive scheduler with a 1 kHz tick, for half a second. A worker wakes every fifth tick, and
// the idle task spins through its chores and never sleeps.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace {

constexpr uint32_t kTicks = 500;
constexpr uint32_t kPeriod = 5;
constexpr uintptr_t kIcsr = 0xE000ED04;
constexpr uint32_t kPendSwitch = 1 << 28;

volatile uint32_t ticks = 0;
volatile uint32_t wake_at = 0;
volatile uint32_t chores = 0;
volatile uint32_t work = 0;
alignas(8) uint32_t stacks[3][128];
uint32_t* saved[3];
uint32_t running = 2;  // The third stack only takes the first switch.

[[gnu::noinline]] uint32_t PendingChores() {
  const uint32_t were_on = DisableInterrupts();
  const uint32_t count = chores;
  RestoreInterrupts(were_on);
  return count;
}

void Idle() {
  while (true) {
    if (PendingChores() != 0) chores = 0;
  }
}

void Worker() {
  while (ticks < kTicks) {
    for (uint32_t i = 0; i < 20; ++i) work = work * 31 + ticks;
    chores = 1;
    wake_at = ticks + kPeriod;
    Register(kIcsr) = kPendSwitch;
    asm volatile("dsb\n isb" ::: "memory");
  }
  Exit(0);
}

void Prepare(int number, void (*task)()) {
  uint32_t* top = stacks[number] + 128;
  top[-1] = 1 << 24;
  top[-2] = reinterpret_cast<uintptr_t>(task) & ~1U;
  saved[number] = top - 16;
}

}  // namespace

extern "C" {

uint32_t* SwitchTask(uint32_t* stack) {
  saved[running] = stack;
  running = ticks >= wake_at ? 1 : 0;
  return saved[running];
}

[[gnu::naked]] void PendSV_Handler() {
  asm(R"(mrs r0, psp;  stmdb r0!, {r4-r11};  bl SwitchTask
         ldmia r0!, {r4-r11};  msr psp, r0;  mvn lr, #2;  bx lr)");
}

void SysTick_Handler() {
  ticks = ticks + 1;
  if (ticks >= wake_at) Register(kIcsr) = kPendSwitch;
}
}

int main() {
  Prepare(0, Idle);
  Prepare(1, Worker);
  asm volatile("msr psp, %0" ::"r"(stacks[2] + 128));
  Register(0xE000E014) = 25'000 - 1;
  Register(0xE000E018) = 0;
  Register(0xE000E010) = 7;
  while (true) WaitForInterrupt();
}
