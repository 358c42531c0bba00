// The port's hardware on the MPS2: the FPGA's counter, the first timer and the second UART.

#include "dejanet/hw_models/firmware/port/hardware.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {
namespace {

constexpr uint32_t kClockHz = 25'000'000;

constexpr uintptr_t kCounter = 0x40028018;
constexpr uintptr_t kCounterPrescale = kCounter + 4;

constexpr uintptr_t kTimerControl = 0x40000000;
constexpr uintptr_t kTimerReload = kTimerControl + 8;
constexpr uintptr_t kTimerClear = kTimerControl + 12;
constexpr uint32_t kCountAndInterrupt = 0x9;

constexpr uintptr_t kUartData = 0x40005000;
constexpr uintptr_t kUartState = kUartData + 4;
constexpr uintptr_t kUartControl = kUartData + 8;
constexpr uintptr_t kUartClear = kUartData + 12;
constexpr uintptr_t kUartDivider = kUartData + 16;
constexpr uint32_t kSending = 1;
constexpr uint32_t kReceived = 2;
constexpr uint32_t kOverrun = 8;
constexpr uint32_t kBothWaysWithReceiveAndOverrunInterrupts = 0x2B;

constexpr uintptr_t kEnableInterrupts = 0xE000E100;

}  // namespace

extern "C" void Interrupt2_Handler() {
  Register(kUartClear) = kReceived;
  if ((Register(kUartState) & kReceived) != 0) OnModemByte(static_cast<char>(Register(kUartData)));
}

extern "C" void Interrupt8_Handler() { Register(kTimerClear) = 1; }

extern "C" void Interrupt12_Handler() {
  Register(kUartClear) = kOverrun;
  OnModemOverrun();
}

void StartHardware() {
  Register(kCounterPrescale) = kClockHz / 1000 - 1;
  Register(kUartDivider) = kClockHz / 115'200;
  Register(kUartControl) = kBothWaysWithReceiveAndOverrunInterrupts;
  Register(kEnableInterrupts) = 1 << 2 | 1 << 8 | 1 << 12;
}

uint32_t Tick() { return Register(kCounter); }

void Sleep(uint32_t microseconds) {
  Register(kTimerReload) = microseconds * (kClockHz / 1'000'000);
  Register(kTimerControl) = kCountAndInterrupt;
  WaitForInterrupt();
  Register(kTimerControl) = 0;
}

void SendToModem(char byte) {
  while ((Register(kUartState) & kSending) != 0) {
  }
  Register(kUartData) = static_cast<uint8_t>(byte);
}

uintptr_t FlashBlock(int index) { return 0x60000000 + index * 4096; }

}  // namespace dejanet::mcu
