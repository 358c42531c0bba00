// What the CPUs share: the run loop, the choice of trace, breakpoints and failures. Where a run is
// cut, by a limit or a breakpoint, never changes what the firmware does.

#ifndef DEJANET_HW_MODELS_CPU_CPU_H_
#define DEJANET_HW_MODELS_CPU_CPU_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/failure.h"
#include "dejanet/hw_models/cpu/isa.h"
#include "dejanet/hw_models/cpu/semihosting.h"
#include "dejanet/hw_models/cpu/trace_cache.h"

namespace dejanet::hw {

// What a chip's maker chooses about a Cortex-M. A Cortex-M0 has two priority bits and no MPU.
struct ArmOptions {
  int priority_bits = 8;
  uint32_t mpu_regions = 8;
  // A Cortex-M33 that has TrustZone, and stays in its secure state.
  bool secure = false;
  // Of the CPU's cycles, for each of SysTick's reference clock. With zero that runs at 1 MHz.
  uint32_t systick_divider = 0;
};

struct CpuOptions {
  Isa isa = Isa::kArmV7M;
  uint32_t start = 0;  // Arm's vector table, or RISC-V's first instruction.
  uint32_t clock_hz = 0;
  Range stack;  // Both are empty if they are not known.
  Range heap;
  // Faults go to the firmware's handlers, as on hardware, and are not failures.
  bool handle_faults = false;
  ArmOptions arm;
};

class Cpu : protected Core {
 public:
  static std::unique_ptr<Cpu> Create(const CpuOptions& options, const Contents& contents,
                                     TraceCache& shared_traces);

  // Resets the peripherals too.
  void Reset();
  // Runs until the cycle `until`, or until instructions() is `last_instruction`.
  Stop Run(Cycle until, uint64_t last_instruction, bool stop_asleep);
  void IdleUntil(Cycle cycle) {
    if (cycle <= bus.now) return;
    idle_cycles_ += cycle - bus.now;
    bus.now = cycle;
  }
  // When it next has work to do, if nothing comes from outside.
  Cycle NextWork() const;

  // In gdb's order.
  virtual std::span<const std::string_view> RegisterNames() const = 0;
  virtual uint32_t ReadRegister(int number) const = 0;
  virtual void WriteRegister(int number, uint32_t value) = 0;
  virtual uint32_t ReturnAddress() const = 0;
  virtual void WrapCountersAt(Cycle cycle) { bus.WrapCountersAt(cycle); }

  // It must outlive the CPU's runs.
  void set_supervisor(Supervisor* watcher) { supervisor = watcher; }
  void SetBreakpoint(uint32_t address, bool on);
  // From now on it sets a bit for each way out of a trace that it takes, and runs slower for that.
  // `taken` must not be empty, and must outlive the CPU's runs.
  void CollectEdges(std::vector<bool>& taken) { edges_ = &taken; }
  void set_interrupt_latency(Cycle cycles) { interrupt_latency_ = cycles; }

  uint64_t instructions() const { return bus.now - idle_cycles_; }
  uint32_t peak_stack() const { return options_.stack.end() - stack_mark; }
  bool asleep() const { return sleep != Sleep::kAwake; }
  // Whether it holds interrupts off, and has taken none for this long.
  bool IsDeafFor(Cycle cycles) const { return Masks() != 0 && bus.now >= stalled_until_ + cycles; }
  // After Stop::kAsleep: whether it is in a loop that no peripheral could end.
  bool spins_alone() const {
    return asleep() ? sleep == Sleep::kSpinning : bus.contact == Contact::kNone;
  }
  const std::optional<Failure>& failure() const { return bus.failure; }

  using Core::bus;
  using Core::pc;

 protected:
  Cpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces);

  virtual void ResetState() = 0;
  // Wakes the CPU, and enters a handler, if a pending interrupt calls for it.
  virtual void CheckInterrupts() = 0;
  virtual void TakeTrap(Trap kind, uint32_t value) = 0;
  virtual void FinishExchange() {}
  // All that holds interrupts off, in one number, which is zero if nothing does.
  virtual uint32_t Masks() const = 0;

  // As Memory::SetGuard(), for instructions too.
  void SetGuard(const Guard* guard);
  uint32_t Semihost(uint32_t operation, uint32_t argument) {
    return semihosting_.Call(operation, argument);
  }
  void DelayInterrupt() { stalled_until_ = bus.now + interrupt_latency_; }
  void SetPc(uint32_t address);
  // Both end the run. A lock-up names the trap that the CPU could not take.
  void Fail(Trap kind, uint32_t value);
  void LockUp(Trap kind, uint32_t value);
  const CpuOptions& options() const { return options_; }

 private:
  Stop Attend();
  void Execute(uint64_t most);
  // Returns true if nothing could ever end the loop.
  bool SkipSpin(Cycle limit, uint64_t most);
  bool RunOneTrace(Cycle end);
  bool GoRound(Cycle end, int most_traces);
  void ExecuteGuarded(uint64_t most);
  void ExecuteOnce(uint32_t bytes, uint64_t most);
  int64_t FuelFor(uint64_t most) const;
  void RunOps(const Op* ops, int64_t fuel);
  void RunTrace(const Entry& entry, int64_t fuel);
  void RunAndNoteEdge(const Entry& entry);
  // Into scratch_, as Translator::Translate(). `code` shrinks to what was translated.
  int Translate(Range& code, uint8_t it_state, int most);
  const Entry* FindTrace();
  const Entry* FindOrTranslate();
  const Entry* FindOwnTrace();
  bool StopsAtBreakpoint();

  CpuOptions options_;
  TraceCache* shared_traces_;
  Semihosting semihosting_;
  std::unique_ptr<TraceCache> own_traces_;
  std::vector<DecodedOp> decoded_;
  std::vector<Op> scratch_;
  Cycle idle_cycles_ = 0;
  uint64_t probe_gap_ = 0;
  uint64_t next_long_look_ = 0;  // For a spin, by the count of instructions.
  uint64_t most_fuel_ = 0;
  std::optional<bool> may_run_all_code_;  // Under the guard, once that is known.
  Cycle interrupt_latency_ = 0;
  Cycle stalled_until_ = 0;
  std::vector<bool>* edges_ = nullptr;
  uint32_t edge_target_ = 0;  // Where the latest whole trace led.
  std::vector<uint32_t> breakpoints_;
  // Of the last stop at a breakpoint, from which the next run goes on.
  std::pair<uint64_t, uint32_t> paused_at_{UINT64_MAX, 0};
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_CPU_H_
