// The runtime's view of a Cortex-M on the MPS2.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace {

#if __ARM_ARCH >= 8  // The AN505.
constexpr uint32_t kClockHz = 20'000'000;
constexpr uintptr_t kUartData = 0x40200000;
#else
constexpr uint32_t kClockHz = 25'000'000;
constexpr uintptr_t kUartData = 0x40004000;
#endif
constexpr uintptr_t kUartState = kUartData + 4;
constexpr uintptr_t kUartControl = kUartData + 8;
constexpr uintptr_t kUartDivider = kUartData + 16;
constexpr uintptr_t kAircr = 0xE000ED0C;

}  // namespace

void PutChar(char c) {
  if ((Register(kUartControl) & 1) == 0) {
    Register(kUartDivider) = kClockHz / 115'200;
    Register(kUartControl) = Register(kUartControl) | 1;
  }
  while ((Register(kUartState) & 1) != 0) {
  }
  Register(kUartData) = static_cast<uint8_t>(c);
}

void Exit(int status) {
  constexpr uintptr_t kExitExtended = 0x20;
  constexpr int kApplicationExit = 0x20026;
  const int reason[] = {kApplicationExit, status};
  while (true) Semihost(kExitExtended, reason);
}

void ResetBoard() {
  Register(kAircr) = 0x05FA0004;
  while (true) WaitForInterrupt();
}

uint32_t DisableInterrupts() {
  uint32_t masked = 0;
  asm volatile("mrs %0, primask\n cpsid i" : "=r"(masked)::"memory");
  return masked ^ 1;
}

void RestoreInterrupts(uint32_t on) {
  if (on != 0) asm volatile("cpsie i\n isb" ::: "memory");
}
