// All that the port needs from a board. To move it to another, implement these functions.

#ifndef DEJANET_HW_MODELS_FIRMWARE_PORT_HARDWARE_H_
#define DEJANET_HW_MODELS_FIRMWARE_PORT_HARDWARE_H_

#include <cstdint>

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {

// Starts the tick and the modem's UART, and enables interrupts.
void StartHardware();

// Milliseconds, which wrap after 49.7 days.
uint32_t Tick();
// Returns after this long, at most a minute, or as soon as an interrupt is pending. Call it with
// interrupts disabled, so that none can slip in after the decision to sleep.
void Sleep(uint32_t microseconds);

inline void Nap(uint32_t microseconds) {
  const uint32_t were_on = DisableInterrupts();
  Sleep(microseconds);
  RestoreInterrupts(were_on);
}

void SendToModem(char byte);
// The board's interrupt handler calls these two, which the modem's driver defines.
void OnModemByte(char byte);
void OnModemOverrun();

// Two erase blocks of NOR flash.
uintptr_t FlashBlock(int index);

}  // namespace dejanet::mcu

#endif  // DEJANET_HW_MODELS_FIRMWARE_PORT_HARDWARE_H_
