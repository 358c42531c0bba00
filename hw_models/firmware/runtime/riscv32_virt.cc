// The runtime's view of QEMU's RISC-V virt machine.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace {

constexpr uintptr_t kUartData = 0x10000000;
constexpr uintptr_t kUartLineStatus = kUartData + 5;
constexpr uintptr_t kTestFinisher = 0x100000;

[[noreturn]] void Finish(uint32_t command) {
  Register(kTestFinisher) = command;
  while (true) WaitForInterrupt();
}

}  // namespace

void PutChar(char c) {
  while ((Register<uint8_t>(kUartLineStatus) & 0x20) == 0) {
  }
  Register<uint8_t>(kUartData) = c;
}

void Exit(int status) {
  Finish(status == 0 ? 0x5555 : static_cast<uint32_t>(status) << 16 | 0x3333);
}

void ResetBoard() { Finish(0x7777); }

uint32_t DisableInterrupts() {
  uint32_t status = 0;
  asm volatile("csrrci %0, mstatus, 8" : "=r"(status)::"memory");
  return status >> 3 & 1;
}

void RestoreInterrupts(uint32_t on) {
  if (on != 0) asm volatile("csrsi mstatus, 8" ::: "memory");
}
