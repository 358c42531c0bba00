#include "dejanet/hw_models/cpu/trap_text.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace dejanet::hw {

Failure DescribeTrap(Trap kind, uint32_t value, const CpuOptions& options) {
  using enum FailureKind;
  const std::string hex = absl::StrCat("0x", absl::Hex(value, absl::kZeroPad8));
  const std::string cpu(CpuName(options.isa));
  const std::string nowhere = hex + ", where nothing answers";
  const std::string forbidden = hex + ", which the MPU forbids";
  switch (kind) {
    case Trap::kUndefined:
      return {kUnsupportedInstruction,
              absl::StrCat(cpu, " has no instruction 0x", absl::Hex(value, absl::kZeroPad4))};
    case Trap::kCoprocessor:
      return {kUnsupportedInstruction,
              hex + " is a floating-point or coprocessor instruction, which " + cpu + " lacks"};
    case Trap::kFetchError:
      return {kUnmappedAccess, "jump to " + hex + ", where there is no memory"};
    case Trap::kLoadError:
      return {kUnmappedAccess, "read from " + nowhere};
    case Trap::kStoreError:
      return {kUnmappedAccess, "write to " + hex + ", where nothing takes it"};
    case Trap::kStackingError:
    case Trap::kFloatStackingError:
      return {kUnmappedAccess, "exception frame pushed to " + nowhere};
    case Trap::kUnstackingError:
      return {kUnmappedAccess, "exception frame popped from " + nowhere};
    case Trap::kVectorError:
      return {kUnmappedAccess, "vector read from " + nowhere};
    case Trap::kUnalignedLoad:
      return {kHardFault, "unaligned read from " + hex};
    case Trap::kUnalignedStore:
      return {kHardFault, "unaligned write to " + hex};
    case Trap::kDivideByZero:
      return {kHardFault, "division by zero"};
    case Trap::kNotThumb:
      return {kHardFault, "jump to " + hex + ", which lacks the Thumb bit"};
    case Trap::kBadReturn:
      return {kHardFault, "exception return with " + hex + ", which does not fit what is active"};
    case Trap::kDeliberate:
    case Trap::kBreakpoint:
      return {kHardFault, "trap instruction, as from a failed check or abort()"};
    case Trap::kSystemCall:
      return {kHardFault, "system call that no handler can take"};
    case Trap::kFloatIsOff:
      return {kHardFault, "floating-point instruction while CPACR has the FPU switched off"};
    case Trap::kForbiddenFetch:
      return {kHardFault, "instruction at " + forbidden};
    case Trap::kForbiddenLoad:
      return {kHardFault, "read from " + forbidden};
    case Trap::kForbiddenStore:
      return {kHardFault, "write to " + forbidden};
    case Trap::kForbiddenStacking:
    case Trap::kForbiddenFloatStacking:
      return {kHardFault, "exception frame pushed to " + forbidden};
    case Trap::kForbiddenUnstacking:
      return {kHardFault, "exception frame popped from " + forbidden};
    case Trap::kStackLimit:
      return {kStackOverflow, "the stack grew to " + hex + ", past its limit register"};
    case Trap::kStackOverflow:
      return {kStackOverflow, absl::StrCat("the stack needs ", options.stack.end() - value,
                                           " bytes, and has ", options.stack.size)};
    case Trap::kNone:
    case Trap::kSupervised:
      break;
  }
  return {};
}

}  // namespace dejanet::hw
