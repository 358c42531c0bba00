// Semihosting, for the console and for exit only. Firmware never reaches the host's files.

#ifndef DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_
#define DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/bus.h"

namespace dejanet::hw {

// Returns the call's result, which is -1 for any other service.
uint32_t Semihost(Bus& bus, uint32_t operation, uint32_t argument);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_
