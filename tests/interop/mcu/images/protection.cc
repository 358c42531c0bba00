// The MPU of either architecture, ARMv8-M's stack limits, and the mirrors of RAM.

#include <initializer_list>

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

#ifdef __arm__  // The linter reads this file as the host's compiler would.

namespace {

constexpr uintptr_t kIcsr = 0xE000ED04;
constexpr uintptr_t kShcsr = 0xE000ED24;
constexpr uintptr_t kCfsr = 0xE000ED28;
constexpr uintptr_t kMmfar = 0xE000ED34;
constexpr uintptr_t kMpuControl = 0xE000ED94;
constexpr uintptr_t kMpuNumber = 0xE000ED98;
constexpr uintptr_t kMpuBase = 0xE000ED9C;
constexpr uintptr_t kMpuAttributes = 0xE000EDA0;

#if __ARM_ARCH >= 8
constexpr uintptr_t kCode = 0x10000000;
constexpr uintptr_t kRam = 0x38000000;
constexpr uintptr_t kMirror = 0x28000000;
#else
constexpr uintptr_t kCode = 0;
constexpr uintptr_t kRam = 0x20000000;
constexpr uintptr_t kMirror = 0x20400000;
#endif
// Apart from the program's own 64 KB.
constexpr uintptr_t kArea = kRam + 0x20000;

enum Rights : uint8_t { kPrivilegedOnly, kAnyone, kPrivilegedReads, kAnyoneReads };

void SetRegion(uint32_t number, uintptr_t base, uint32_t size, Rights rights, bool executes,
               [[maybe_unused]] uint32_t disabled_eighths = 0) {
  Register(kMpuNumber) = number;
#if __ARM_ARCH >= 8
  Register(kMpuBase) = base | rights << 1 | !executes;
  Register(kMpuAttributes) = (base + size - 32) | 1;
#else
  constexpr uint32_t kPermissions[] = {1, 3, 5, 6};
  Register(kMpuBase) = base;
  Register(kMpuAttributes) = !executes << 28 | kPermissions[rights] << 24 | disabled_eighths << 8 |
                             (__builtin_ctz(size) - 1) << 1 | 1;
#endif
  asm volatile("dsb\n isb" ::: "memory");
}

volatile uint32_t faults = 0;  // Of the accesses since it was last shown.

// Tries a read, a write and a call. The call is to a BX LR, and its faults return to the caller.
void Touch(uintptr_t address) {
  asm volatile(
      "ldr.w r0, [%0]\n str.w %1, [%0]\n dsb\n isb\n adds r0, %0, #1\n blx r0" ::"r"(address),
      "r"(0x47704770)
      : "r0", "lr", "memory", "cc");
}

void Report(const char* name) {
  Show(name, faults);
  Show("address", Register(kMmfar) - kArea);
  faults = 0;
}

void TouchAsBoth(uintptr_t address) {
  Touch(address);
  Report("privileged");
  asm volatile("ldrt r0, [%0]\n strbt %1, [%0]" ::"r"(address), "r"(0x70) : "r0", "memory");
  Report("lowered");
  asm volatile("msr control, %0\n isb" ::"r"(1) : "memory");
  Touch(address);
  asm volatile("svc 0" ::: "memory");
  Report("unprivileged");
#if __ARM_ARCH >= 8
  uint32_t answers[2];
  asm volatile("tt %0, %2\n ttt %1, %2" : "=&r"(answers[0]), "=&r"(answers[1]) : "r"(address));
  for (const uint32_t answer : answers) Show("tt", answer & 0x000D00FF);
#endif
}

void TryRegions() {
  for (uint32_t offset = 0; offset < 0x400; offset += 4) Register(kArea + offset) = 0x47704770;
  SetRegion(0, kCode, 0x40000, kAnyoneReads, true);
  SetRegion(1, kRam, 0x10000, kAnyone, false);
  Register(kMpuControl) = 5;
  for (const Rights rights : {kPrivilegedOnly, kAnyone, kPrivilegedReads, kAnyoneReads}) {
    for (const bool executes : {false, true}) {
      SetRegion(2, kArea + 32, 32, rights, executes);
      for (const uint32_t offset : {28, 32, 60, 64}) TouchAsBoth(kArea + offset);
    }
  }
  SetRegion(3, kArea, 0x100, kPrivilegedReads, false, 0b0000'0100);
  for (const uint32_t offset : {0, 32, 64, 96}) TouchAsBoth(kArea + offset);
  // It does not apply at a negative priority, unless it is told to.
  asm volatile("cpsid f\n isb\n str %0, [%0]\n cpsie f\n isb" ::"r"(kArea + 128) : "memory");
  Show("masked", Register(kArea + 128) - kArea);
}

// Runs `code` on a process stack. Its fault handler comes back to the label 1 on the main stack.
#define ON_PROCESS_STACK(top, code)                                                     \
  asm volatile("adr r0, 1f\n str r0, [%2]\n msr psp, %0\n msr control, %1\n isb\n" code \
               "\n udf #0\n .balign 4\n 1:" ::"r"(top),                                 \
               "r"(2), "r"(&recovery)                                                   \
               : "r0", "r1", "r2", "r3", "r12", "lr", "memory", "cc")

volatile uint32_t recovery = 0;

void ReportStack(const char* name) {
  uint32_t psp = 0;
  asm volatile("mrs %0, psp" : "=r"(psp));
  Show(name, faults);
  Show("psp", psp - kArea);
  faults = 0;
}

void TryStacks() {
  ON_PROCESS_STACK(kArea + 0x100, "push.w {r0, r1}");
  ReportStack("guard");
#if __ARM_ARCH >= 8
  asm volatile("msr psplim, %0" ::"r"(kArea + 0x200));
  ON_PROCESS_STACK(kArea + 0x240, "sub sp, #0x48");
  ReportStack("subtract");
  ON_PROCESS_STACK(kArea + 0x240, "movs r0, #0x48\n sub sp, sp, r0");
  ReportStack("by register");
  ON_PROCESS_STACK(kArea + 0x240, "sub r0, sp, #0x48\n mov sp, r0");
  ReportStack("move");
  ON_PROCESS_STACK(kArea + 0x240, "str r0, [sp, #-0x44]!");
  ReportStack("store");
  ON_PROCESS_STACK(kArea + 0x208, "push {r0-r2}");
  ReportStack("push");
  ON_PROCESS_STACK(kArea + 0x240, "sub sp, #0x20");
  ReportStack("within");
#endif
}

}  // namespace

extern "C" {

// Returns where the main stack goes on, or zero.
uint32_t OnFault(uint32_t* frame) {
  const uint32_t cfsr = Register(kCfsr);
  Register(kCfsr) = cfsr;
  faults = recovery != 0 ? cfsr : faults << 8 | cfsr;
  if (recovery == 0) frame[6] = (cfsr & 1) != 0 ? frame[5] & ~1U : frame[6] + 4;
  Register(kShcsr) = Register(kShcsr) & ~0xF000U;
  const uint32_t place = recovery;
  recovery = 0;
  return place;
}

[[gnu::naked]] void MemManage_Handler() {
  asm(R"(mov r0, sp;  push {r4, lr};  bl OnFault;  pop {r4, lr};  cbz r0, 1f
         mov r1, #1 << 24;  push {r0, r1};  sub sp, #24;  bic lr, #4
      1: bx lr)");
}
[[gnu::alias("MemManage_Handler")]] void UsageFault_Handler();

void SVC_Handler() { asm volatile("msr control, %0" ::"r"(0)); }
}

int main() {
  Register(kMirror + 0x20000) = 0x600D;
  Show("mirrored", Register(kArea));
  Register(kShcsr) = 7 << 16;
  TryRegions();
  TryStacks();
  Show("active", Register(kIcsr) & 0x1FF);
  return 0;
}

#endif
