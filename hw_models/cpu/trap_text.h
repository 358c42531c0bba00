// Says in words what a trap means.

#ifndef DEJANET_HW_MODELS_CPU_TRAP_TEXT_H_
#define DEJANET_HW_MODELS_CPU_TRAP_TEXT_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/cpu.h"
#include "dejanet/hw_models/cpu/failure.h"

namespace dejanet::hw {

Failure DescribeTrap(Trap kind, uint32_t value, const CpuOptions& options);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_TRAP_TEXT_H_
