// For a host that is not x86-64, which interprets every trace.

#include "dejanet/hw_models/cpu/compiler.h"

namespace dejanet::hw {

std::unique_ptr<Compiler> Compiler::Create(size_t /*most_bytes*/) { return nullptr; }

uint32_t Compiler::HostFloatMode() { return 0; }

}  // namespace dejanet::hw
