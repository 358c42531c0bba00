// Handlers that load and store. Each tries the TLB inline, and leaves the rest to a slow path.

#ifndef DEJANET_HW_MODELS_CPU_MEMORY_OPS_H_
#define DEJANET_HW_MODELS_CPU_MEMORY_OPS_H_

#include <cstring>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw::ops {

template <class T>
uint32_t Widen(T value) {
  return value;  // NOLINT(bugprone-signed-char-misuse): extending the sign is the point.
}

template <Addressing kMode>
uint32_t AddressOf(const Core& core, const Op& op) {
  if (kMode == Addressing::kIndexed) return core.r[op.b] + (core.r[op.c] << op.imm);
  return core.r[op.b] + (kMode == Addressing::kPostIndexed ? 0 : op.imm);
}

template <Addressing kMode>
void WriteBack(Core& core, const Op& op) {
  if (kMode >= Addressing::kPreIndexed) core.r[op.b] += op.imm;
}

template <class T, Addressing kMode>
bool LoadSlowly(Core& core, const Op& op) {
  uint32_t value = 0;
  if (!core.Load(AddressOf<kMode>(core, op), sizeof(T), value)) return false;
  WriteBack<kMode>(core, op);
  core.r[op.a] = Widen(static_cast<T>(value));
  return true;
}

template <class T, Addressing kMode, Handler kNext = Dispatch>
inline void Load(Core& core, const Op* op, int64_t fuel) {
  const uint32_t address = AddressOf<kMode>(core, *op);
  if (!core.bus.memory.CanRead(address, sizeof(T))) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<LoadSlowly<T, kMode>>(core, op, fuel);
  }
  T value;
  std::memcpy(&value, core.bus.memory.Host(address), sizeof(T));
  WriteBack<kMode>(core, *op);
  core.r[op->a] = Widen(value);
  DEJANET_TAIL_CALL kNext(core, op + 1, fuel);
}

template <class T, Addressing kMode>
bool StoreSlowly(Core& core, const Op& op) {
  if (!core.Store(AddressOf<kMode>(core, op), sizeof(T), core.r[op.a])) return false;
  WriteBack<kMode>(core, op);
  return true;
}

template <class T, Addressing kMode, Handler kNext = Dispatch>
inline void Store(Core& core, const Op* op, int64_t fuel) {
  const uint32_t address = AddressOf<kMode>(core, *op);
  if (!core.bus.memory.CanWrite(address, sizeof(T))) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<StoreSlowly<T, kMode>>(core, op, fuel);
  }
  const T value = core.r[op->a];
  std::memcpy(core.bus.memory.Host(address), &value, sizeof(T));
  WriteBack<kMode>(core, *op);
  DEJANET_TAIL_CALL kNext(core, op + 1, fuel);
}

}  // namespace dejanet::hw::ops

#endif  // DEJANET_HW_MODELS_CPU_MEMORY_OPS_H_
