// The state that micro-operations work on, and how their handlers pass control.

#ifndef DEJANET_HW_MODELS_CPU_CORE_H_
#define DEJANET_HW_MODELS_CPU_CORE_H_

#include <algorithm>
#include <cstdint>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/cpu/op.h"

// g++ makes these calls jumps too, at the -O2 that this library always has.
#ifdef __clang__
#define DEJANET_TAIL_CALL [[clang::musttail]] return
#else
#define DEJANET_TAIL_CALL return
#endif

#define DEJANET_NEXT_OP(core, op, fuel) DEJANET_TAIL_CALL(op)[1].run(core, (op) + 1, fuel)

namespace dejanet::hw {

// Why an instruction did not complete. Its value is an address unless noted.
enum class Trap : uint8_t {
  kNone,
  kUndefined,    // The value is the encoding.
  kCoprocessor,  // The same.
  kDeliberate,   // An undefined instruction that a compiler uses to stop a program.
  kFetchError,
  kLoadError,
  kStoreError,
  kUnalignedLoad,
  kUnalignedStore,
  kDivideByZero,
  kNotThumb,
  kBadReturn,
  kStackingError,
  kUnstackingError,
  kVectorError,
  kBreakpoint,
  kSystemCall,
  kFloatIsOff,
  // The MPU forbids it.
  kForbiddenFetch,
  kForbiddenLoad,
  kForbiddenStore,
  kForbiddenStacking,
  kForbiddenUnstacking,
  kForbiddenFloatStacking,
  kFloatStackingError,
  kStackLimit,  // In ARMv8-M's register. The value is the new stack pointer.
  // No handler ever sees the rest, since no chip would notice them.
  kStackOverflow,  // The value is the new stack pointer.
  kSupervised,     // The Supervisor has ended the run.
};

enum class Sleep : uint8_t { kAwake, kUntilInterrupt, kUntilEvent, kSpinning };

// Where a trace starts.
struct Entry {
  uint32_t pc = 0;
  uint32_t instructions = 0;
  const Op* ops = nullptr;
};

// A direct-mapped view of the traces that the running one may go on to.
struct EntryTable {
  Entry& For(uint32_t pc) const { return entries[pc >> 1 & mask]; }

  Entry* entries = nullptr;
  uint32_t mask = 0;
};

// Knows the firmware's own software, as no chip does. It ends a run through Bus::Fail().
class Supervisor {
 public:
  // Before the instruction at one of Contents::marks.
  virtual void OnMark(uint32_t address) = 0;
  // Returns the lowest address of the current task's stack, or zero.
  virtual uint32_t OnTaskResumed() = 0;
  // On Arm only, while the registers are still the task's.
  virtual void OnTaskInterrupted() = 0;
  // The stack pointer is about to pass below that address.
  virtual void OnTaskFloor(uint32_t from, uint32_t to) = 0;

 protected:
  ~Supervisor() = default;
};

struct Core : InterruptInputs {
  explicit Core(const Contents& contents) : bus(contents, *this) {}
  virtual ~Core() = default;

  // Runs an op of Flow::kSystem. This and the next four return false after raising a trap.
  virtual bool ExecuteSystem(const Op& op) = 0;
  bool Load(uint32_t address, int size, uint32_t& value, bool must_align = false);
  bool Store(uint32_t address, int size, uint32_t value, bool must_align = false);
  bool MoveStack(uint32_t from, uint32_t to);
  bool Raise(Trap kind, uint32_t value = 0) {
    trap = kind;
    trap_value = value;
    return false;
  }

  // Only a stack that grows past the mark counts, so the stacks of an RTOS's tasks do not.
  bool PassesStackMark(uint32_t from, uint32_t to) const {
    return to < stack_mark && from >= stack_mark;
  }
  // Whether MoveStack() has anything to do.
  bool WatchesStackAt(uint32_t from, uint32_t to) const {
    return to < stack_watch && (to < stack_floor || to < task_floor || PassesStackMark(from, to));
  }
  // Call it when the mark or a floor has changed.
  void WatchStack() { stack_watch = std::max({stack_mark, stack_floor, task_floor}); }

  bool negative() const { return result < 0; }
  bool zero() const { return static_cast<uint32_t>(result) == 0; }
  void SetResult(uint32_t value) { result = static_cast<int32_t>(value); }
  // From the top four bits.
  void SetConditionFlags(uint32_t value) {
    result = (value >> 31 != 0 ? INT64_MIN : 0) | (~value >> 30 & 1);
    carry = (value >> 29 & 1) != 0;
    overflow = (value >> 28 & 1) != 0;
  }

  uint32_t Subtract(uint32_t x, uint32_t y) {
    int32_t difference = 0;
    overflow =
        __builtin_sub_overflow(static_cast<int32_t>(x), static_cast<int32_t>(y), &difference);
    carry = x >= y;
    result = difference;
    return difference;
  }

  // The flags and the first registers lie where host code reaches them with its shortest offsets.
  int64_t result = 1;  // Stands for the flags N and Z.
  bool carry = false;
  bool overflow = false;
  bool saturated = false;
  uint8_t lanes_ge = 0;      // Arm's GE flags.
  bool float_ready = false;  // A floating-point instruction needs nothing done before it.
  bool traps_unaligned = false;
  uint32_t r[kRegisterCount] = {};
  uint32_t host_float_mode = 0;  // What FPSCR's modes must be for the host's FPU to stand in.
  uint32_t stack_mark = 0;       // The lowest that the main stack has been.
  uint32_t stack_limit = 0;
  uint32_t stack_floor = 0;  // The limit register of the stack in use.
  uint32_t stack_watch = 0;
  uint32_t task_floor = 0;
  Supervisor* supervisor = nullptr;

  // While traces run, the time at the start of the current one is horizon - fuel.
  Cycle horizon = 0;
  EntryTable table;

  // Up to date only between traces.
  uint32_t pc = 0;
  uint8_t it = 0;
  bool exchanged = false;  // `pc` is the operand of a Flow::kExchange, yet to be interpreted.
  Sleep sleep = Sleep::kAwake;
  Trap trap = Trap::kNone;
  uint32_t trap_value = 0;

  Bus bus;
};

inline bool Core::Load(uint32_t address, int size, uint32_t& value, bool must_align) {
  if ((must_align || traps_unaligned) && (address & (size - 1)) != 0) {
    return Raise(Trap::kUnalignedLoad, address);
  }
  if (!bus.memory.Permits(address, size, Access::kRead))
    return Raise(Trap::kForbiddenLoad, address);
  return bus.Read(address, size, value) || Raise(Trap::kLoadError, address);
}

inline bool Core::Store(uint32_t address, int size, uint32_t value, bool must_align) {
  if ((must_align || traps_unaligned) && (address & (size - 1)) != 0) {
    return Raise(Trap::kUnalignedStore, address);
  }
  if (!bus.memory.Permits(address, size, Access::kWrite))
    return Raise(Trap::kForbiddenStore, address);
  return bus.Write(address, size, value) || Raise(Trap::kStoreError, address);
}

inline void Dispatch(Core& core, const Op* op, int64_t fuel) {
  DEJANET_TAIL_CALL op->run(core, op, fuel);
}

// Ends an op's slow path: abandons its instruction if it trapped, leaves after the instruction if
// the bus wants attention, and otherwise goes on.
void Resume(Core& core, const Op* op, int64_t fuel);

// A handler for work that may trap, or touch a peripheral, which then sees the exact time.
template <bool (*kWork)(Core&, const Op&)>
[[gnu::noinline]] void SlowPath(Core& core, const Op* op, int64_t fuel) {
  core.bus.now = core.horizon - fuel + op->count - 1;
  kWork(core, *op);
  DEJANET_TAIL_CALL Resume(core, op, fuel);
}

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_CORE_H_
