// The port's hardware on the virt machine: the CLINT's timer, the PLIC and the second UART.

#include "dejanet/hw_models/firmware/port/hardware.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {
namespace {

constexpr uintptr_t kTimeCompare = 0x02004000;
constexpr uintptr_t kTime = 0x0200BFF8;
constexpr uint32_t kCountsPerMicrosecond = 10;

constexpr uint32_t kUartSource = 12;
constexpr uintptr_t kUartPriority = 0x0C000000 + 4 * kUartSource;
constexpr uintptr_t kEnabledSources = 0x0C002000;
constexpr uintptr_t kClaim = 0x0C200004;

constexpr uintptr_t kUartData = 0x10000100;
constexpr uintptr_t kUartInterrupts = kUartData + 1;
constexpr uintptr_t kUartFifo = kUartData + 2;
constexpr uintptr_t kUartLineControl = kUartData + 3;
constexpr uintptr_t kUartLineStatus = kUartData + 5;
constexpr uint8_t kReceived = 1;
constexpr uint8_t kOverrun = 2;
constexpr uint8_t kCanSend = 0x20;

constexpr uint32_t kTimerInterrupt = 1 << 7;
constexpr uint32_t kExternalInterrupt = 1 << 11;

uint64_t ReadTime() {
  while (true) {
    const uint32_t high = Register(kTime + 4);
    const uint32_t low = Register(kTime);
    if (high == Register(kTime + 4)) return uint64_t{high} << 32 | low;
  }
}

// Reading the status clears its overrun bit, so every read must look at that.
uint8_t LineStatus() {
  const uint8_t status = Register<uint8_t>(kUartLineStatus);
  if ((status & kOverrun) != 0) OnModemOverrun();
  return status;
}

}  // namespace

#ifdef __riscv  // The linter reads this file as the host's compiler would.
extern "C" [[gnu::interrupt("machine"), gnu::aligned(4)]] void Trap_Handler();
#endif

extern "C" void Trap_Handler() {
  int32_t cause = 0;
  asm volatile("csrr %0, mcause" : "=r"(cause));
  if (cause >= 0) __builtin_trap();  // An exception, and not an interrupt.
  const uint32_t source = Register(kClaim);
  while ((LineStatus() & kReceived) != 0) OnModemByte(Register<char>(kUartData));
  Register(kClaim) = source;
}

void StartHardware() {
  Register<uint8_t>(kUartLineControl) = 0x80;  // Shows the divisor.
  Register<uint8_t>(kUartData) = 3'686'400 / 16 / 115'200;
  Register<uint8_t>(kUartLineControl) = 0x03;  // Eight bits, no parity.
  Register<uint8_t>(kUartFifo) = 1;
  Register<uint8_t>(kUartInterrupts) = 0x05;  // For a received byte, and for an error.
  Register(kUartPriority) = 1;
  Register(kEnabledSources) = 1 << kUartSource;
  asm volatile("csrs mie, %0" ::"r"(kExternalInterrupt));
  RestoreInterrupts(1);
}

// It wraps when the timer's low word first does, seven minutes after a reset, so that a mistake in
// handling that shows early.
uint32_t Tick() {
  constexpr uint64_t kCountsPerTick = 1000 * kCountsPerMicrosecond;
  return (ReadTime() + ((kCountsPerTick - 1) << 32)) / kCountsPerTick;
}

void Sleep(uint32_t microseconds) {
  const uint64_t due = ReadTime() + microseconds * kCountsPerMicrosecond;
  Register(kTimeCompare + 4) = due >> 32;
  Register(kTimeCompare) = due;
  asm volatile("csrs mie, %0\n wfi\n csrc mie, %0" ::"r"(kTimerInterrupt) : "memory");
}

void SendToModem(char byte) {
  while ((LineStatus() & kCanSend) == 0) {
  }
  Register<char>(kUartData) = byte;
}

uintptr_t FlashBlock(int index) { return 0x20000000 + index * 262'144; }

}  // namespace dejanet::mcu
