// Compiles hot traces to the host's own code. x86/ does that, and any other host has no compiler.
//
// The code is called as a handler is, and keeps all state in the Core. It does only the usual case
// of each op. For any other it jumps to the op's own handler before it has changed anything, and
// the interpreter comes back at the next instruction. So faults, peripherals and the rest of what
// is rare are written once.

#ifndef DEJANET_HW_MODELS_CPU_COMPILER_H_
#define DEJANET_HW_MODELS_CPU_COMPILER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {

// The traces of one compiler branch straight into one another, so they must be of one TraceCache.
// Its memory is private to the process, and never both writable and executable.
class Compiler {
 public:
  // Null if the host has none, or will not give it memory to run code in.
  static std::unique_ptr<Compiler> Create(size_t most_bytes);
  // For Core::host_float_mode.
  static uint32_t HostFloatMode();

  virtual ~Compiler() = default;

  // Points `head`, and some of the `ops` that it leads to, at new code. Does nothing if that might
  // not fit. The code suits any Core, and `core` only shows where the fields of one lie. It may not
  // throw, since no board could run on with a trace half written.
  virtual void Compile(const Core& core, Op& head, std::span<Op> ops,
                       std::span<const Opcode> codes) noexcept = 0;
  virtual size_t bytes() const = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_COMPILER_H_
