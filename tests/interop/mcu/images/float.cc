// Floating point, and whose registers the FPU holds across exceptions and a preempting scheduler.

#include <bit>
#include <initializer_list>

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

#ifdef __ARM_FP  // The linter reads this file as the host's compiler would.

namespace {

constexpr uintptr_t kCfsr = 0xE000ED28;
constexpr uintptr_t kCpacr = 0xE000ED88;
constexpr uintptr_t kFpccr = 0xE000EF34;
constexpr uintptr_t kFpcar = 0xE000EF38;
constexpr uintptr_t kFpdscr = 0xE000EF3C;
constexpr uint32_t kLazy = 1 << 30;
constexpr uint32_t kAutomatic = 1U << 31;
constexpr uint32_t kSharedFpccrBits = 0xC000007B;  // Those that need no TrustZone.
constexpr int kTasks = 3;

volatile bool handler_uses_float = false;
alignas(8) uint32_t stacks[kTasks + 1][256];
uint32_t* saved[kTasks];
int running = -1;
volatile uint32_t results[kTasks];
volatile uint32_t switches = 0;

uint32_t Fpscr() { return __builtin_arm_get_fpscr(); }

uint32_t UsesFloat() {
  uint32_t control = 0;
  asm volatile("mrs %0, control" : "=r"(control));
  return control >> 2 & 1;
}

template <class Real>
uint32_t Filter(uint32_t seed) {
  Real level = 0;
  Real energy = 1;
  for (int i = 0; i < 1500; ++i) {
    seed = seed * 1664525 + 1013904223;
    const Real sample = static_cast<Real>(static_cast<int32_t>(seed)) / 65536;
    level += (sample - level) * static_cast<Real>(0.03);
    energy = energy * static_cast<Real>(0.99) + level * level / (energy + 1);
  }
  return std::bit_cast<uint32_t>(static_cast<float>(level + energy));
}

void TryRoundingModes() {
  for (uint32_t mode = 0; mode < 4; ++mode) {
    __builtin_arm_set_fpscr(mode << 22);
    volatile uint32_t seed = 1;
    Show("single", Filter<float>(seed));
    Show("double", Filter<double>(seed));
    Show("flags", Fpscr() & 0x0FFFFFFF);
  }
  __builtin_arm_set_fpscr(0);
}

// Unicorn gets both wrong.
void TryCorners() {
  uint32_t value = 0x80008000;
  uint32_t flags = 0;
  asm volatile("msr apsr_nzcvq, %1\n smlad %0, %0, %0, %0\n mrs %1, apsr"
               : "+r"(value), "+r"(flags)::"cc");
  Show("dual sum", value);
  Show("saturated", flags >> 27 & 1);
  __builtin_arm_set_fpscr(3 << 22);
  value = 0x3F7FFFFF;
  asm volatile("vmov s0, %0\n vcvt.f32.s32 s0, s0, #8\n vmov %0, s0" : "+r"(value)::"s0");
  Show("from fixed point", value);
  __builtin_arm_set_fpscr(0);
}

void TryStacking(uint32_t fpccr, bool in_handler) {
  Register(kFpccr) = fpccr;
  handler_uses_float = in_handler;
  uint32_t value = 0;
  asm volatile("vmov s3, %1\n svc 0\n vmov %0, s3" : "=r"(value) : "r"(0x1234) : "s3", "memory");
  Show("kept", value);
  Show("owed", Register(kFpccr) & 1);
  Show("mode", Fpscr() >> 22 & 3);
  Show("uses float", UsesFloat());
}

void Task(uint32_t number) {
  __builtin_arm_set_fpscr(number << 22);
  results[number] = 31 * Filter<float>(number) + Filter<double>(number);
  while (number != 0 || results[1] == 0 || results[2] == 0) {
  }
  for (const uint32_t result : results) Show("task", result);
  Show("preempted", switches > kTasks);
  Exit(0);
}

// Each stack holds r4 to r11 and EXC_RETURN, under the CPU's own frame.
void StartTasks() {
  for (int i = 0; i < kTasks; ++i) {
    uint32_t* top = stacks[i] + 256;
    top[-1] = 1 << 24;
    top[-2] = reinterpret_cast<uintptr_t>(Task) & ~1U;
    top[-8] = i;
    top[-9] = 0xFFFFFFFD;
    saved[i] = top - 17;
  }
  asm volatile("msr psp, %0" ::"r"(stacks[kTasks] + 256));
  Register(0xE000E014) = 97;
  Register(0xE000E018) = 0;
  Register(0xE000E010) = 7;
}

}  // namespace

extern "C" {

void OnCall(uint32_t* frame, uint32_t code) {
  Show("return code", code);
  Show("fpccr", Register(kFpccr) & kSharedFpccrBits);
  Show("uses float", UsesFloat());
  if (!handler_uses_float) return;
  asm volatile("vmov s3, %0" ::"r"(0x5678) : "s3", "memory");
  Show("own mode", Fpscr() >> 22 & 3);
  Show("owed", Register(kFpccr) & 1);
  if ((code & 0x10) == 0) Show("stacked", frame[8 + 3]);
  if ((Register(kFpccr) & kLazy) == 0) return;
  Show("place", Register(kFpcar) - reinterpret_cast<uintptr_t>(frame));
}

[[gnu::naked]] void SVC_Handler() { asm("mov r0, sp\n mov r1, lr\n b OnCall"); }

void HardFault_Handler() {
  Show("cfsr", Register(kCfsr));
  Register(kCpacr) = 0xF << 20;
}

uint32_t* SwitchTask(uint32_t* stack) {
  if (running >= 0) saved[running] = stack;
  running = (running + 1) % kTasks;
  switches = switches + 1;
  return saved[running];
}

[[gnu::naked]] void SysTick_Handler() {
  asm(R"(mrs r0, psp;  tst lr, #16;  it eq;  vstmdbeq r0!, {s16-s31};  stmdb r0!, {r4-r11, lr}
         bl SwitchTask
         ldmia r0!, {r4-r11, lr};  tst lr, #16;  it eq;  vldmiaeq r0!, {s16-s31}
         msr psp, r0;  bx lr)");
}
}

int main() {
  Register(kCpacr) = 0;
  asm volatile("dsb\n isb\n vmov s0, r0" ::: "s0", "memory");
  TryRoundingModes();
  TryCorners();
  Register(kFpdscr) = 2 << 22;
  for (const uint32_t fpccr : {kAutomatic | kLazy, kAutomatic}) {
    TryStacking(fpccr, false);
    TryStacking(fpccr, true);
  }
  Register(kFpccr) = kAutomatic | kLazy;
  StartTasks();
  while (true) WaitForInterrupt();
}

#endif
