#include "dejanet/hw_models/cpu/cpu.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "dejanet/hw_models/cpu/arm/arm_cpu.h"
#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/compiler.h"
#include "dejanet/hw_models/cpu/riscv/riscv_cpu.h"
#include "dejanet/hw_models/cpu/translator.h"
#include "dejanet/hw_models/cpu/trap_text.h"

namespace dejanet::hw {
namespace {

constexpr uint32_t kBytesInATrace = 4 * kLongestTrace;
constexpr uint32_t kOwnTableSize = 128;
constexpr size_t kMostOwnTraceBytes = 24 << 10;
// Also bounds the host's stack, should a compiler ever not turn a tail call into a jump.
constexpr uint64_t kMostFuel = 1 << 14;
// Between looks for a spin, in instructions. The gap doubles while they find none.
constexpr uint64_t kLeastProbeGap = 64;
constexpr uint64_t kMostProbeGap = 1 << 19;
// An idle task is a short spin, and a main loop that polls a whole network stack a long one. A look
// for that costs more, so it is taken rarely, unless the last found one.
constexpr int kTracesInAShortSpin = 24;
constexpr int kTracesInALongSpin = 1024;
constexpr uint64_t kGapBetweenLongLooks = 1 << 24;

}  // namespace

std::unique_ptr<Cpu> Cpu::Create(const CpuOptions& options, const Contents& contents,
                                 TraceCache& shared_traces) {
  if (IsArm(options.isa)) return std::make_unique<ArmCpu>(options, contents, shared_traces);
  return std::make_unique<RiscvCpu>(options, contents, shared_traces);
}

Cpu::Cpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces)
    : Core(contents),
      options_(options),
      shared_traces_(&shared_traces),
      semihosting_(bus, options.stack, options.heap) {
  bus.clock_hz = options.clock_hz;
  stack_limit = options.stack.base;
  stack_mark = options.stack.end();
}

void Cpu::Reset() {
  std::ranges::fill(r, 0);
  it = 0;
  sleep = Sleep::kAwake;
  trap = Trap::kNone;
  stack_mark = std::max(stack_mark, stack_limit);
  stack_floor = task_floor = 0;
  WatchStack();
  stalled_until_ = bus.now;
  probe_gap_ = most_fuel_ = kMostFuel;
  bus.next_probe = breakpoints_.empty() ? instructions() + probe_gap_ : 0;
  bus.failure.reset();
  bus.stop = Stop::kNone;
  bus.attention = true;
  ResetState();
  bus.ResetPeripherals();
}

[[gnu::always_inline]] inline Stop Cpu::Attend() {
  while (bus.attention) {
    if (bus.stop >= Stop::kExited) return bus.stop;  // Until a reset.
    if (bus.stop > Stop::kRequested) return std::exchange(bus.stop, Stop::kNone);
    bus.attention = false;
    if (trap >= Trap::kStackOverflow) {
      Fail(trap, trap_value);
    } else if (trap != Trap::kNone) {
      TakeTrap(std::exchange(trap, Trap::kNone), trap_value);
      bus.attention = true;
    } else {
      CheckInterrupts();
      bus.attention |= trap != Trap::kNone;
    }
  }
  return std::exchange(bus.stop, Stop::kNone);
}

Cycle Cpu::NextWork() const {
  if (bus.stop >= Stop::kExited) return kNoCycle;
  return asleep() && !bus.attention ? std::max(bus.now, bus.next_alarm()) : bus.now;
}

[[gnu::always_inline]] inline const Entry* Cpu::FindTrace() {
  table = shared_traces_->table();
  const Entry& entry = table.For(pc);
  if (entry.pc == pc && !bus.memory.patched() && !bus.memory.code_changed()) return &entry;
  return FindOrTranslate();
}

[[gnu::always_inline]] inline int64_t Cpu::FuelFor(uint64_t most) const {
  // The shared traces' links may lead into code that this device has changed.
  if (most <= kLongestTrace || bus.memory.patched()) return 0;
  return static_cast<int64_t>(std::min(most - kLongestTrace, most_fuel_));
}

[[gnu::always_inline]] inline void Cpu::RunOps(const Op* ops, int64_t fuel) {
  horizon = bus.now + fuel;
  bus.busy_until = horizon + kLongestTrace;
  ops->run(*this, ops, fuel);
  if (std::exchange(exchanged, false)) FinishExchange();
  bus.attention |= trap != Trap::kNone;
}

[[gnu::noinline]] void Cpu::RunAndNoteEdge(const Entry& entry) {
  const uint32_t start = pc;
  const Cycle began = bus.now;
  RunOps(entry.ops, 0);
  // After an interrupt or a pause a trace may start anywhere, which would pass for something new.
  if (std::exchange(edge_target_, pc) != start) return;
  const uint64_t edge = (uint64_t{start} << 32 | pc) + ((bus.now - began) << 24);
  (*edges_)[(edge * 0x9e3779b97f4a7c15 >> 40) % edges_->size()] = true;
}

[[gnu::always_inline]] inline void Cpu::RunTrace(const Entry& entry, int64_t fuel) {
  if (edges_ != nullptr) [[unlikely]]
    return RunAndNoteEdge(entry);
  RunOps(entry.ops, fuel);
}

[[gnu::always_inline]] inline void Cpu::Execute(uint64_t most) {
  if (bus.memory.guard() != nullptr) [[unlikely]]
    return ExecuteGuarded(most);
  const Entry* entry = it == 0 ? FindTrace() : nullptr;
  if (entry == nullptr || entry->instructions > most) [[unlikely]] {
    // If no trace covers this code, nothing would notice one instruction rewriting the next.
    return ExecuteOnce(kBytesInATrace, entry == nullptr ? 1 : most);
  }
  RunTrace(*entry, FuelFor(most));
}

void Cpu::ExecuteGuarded(uint64_t most) {
  const Memory& memory = bus.memory;
  if (!may_run_all_code_) {
    may_run_all_code_ = std::ranges::all_of(memory.contents().code, [&](Range code) {
      return memory.Permits(code.base, code.size, Access::kExecute);
    });
  }
  const uint32_t bytes = memory.guard()->Permitted({pc, kBytesInATrace}, Access::kExecute);
  const Entry* entry = it == 0 && bytes > 0 ? FindTrace() : nullptr;
  if (entry == nullptr || entry->instructions > std::min<uint64_t>(most, bytes / 4)) {
    return ExecuteOnce(bytes, entry == nullptr ? 1 : most);
  }
  // Traces go on into one another unchecked, so they may only if none can be forbidden.
  const bool is_shared = table.entries == shared_traces_->table().entries;
  RunTrace(*entry, is_shared && *may_run_all_code_ ? FuelFor(most) : 0);
}

// Runs instructions that lie within `bytes`, and keeps no trace of them.
void Cpu::ExecuteOnce(uint32_t bytes, uint64_t most) {
  table = shared_traces_->table();
  Range code = {pc, bytes};
  if (Translate(code, it, std::min<uint64_t>(most, kLongestTrace)) > 0) {
    return RunOps(scratch_.data(), 0);
  }
  ++bus.now;
  Raise(bytes < 4 ? Trap::kForbiddenFetch : Trap::kFetchError, pc);
  bus.attention = true;
}

Stop Cpu::Run(Cycle until, uint64_t last_instruction, bool stop_asleep) {
  host_float_mode = Compiler::HostFloatMode();
  while (true) {
    if (bus.now >= bus.next_alarm()) bus.RingAlarms();
    if (bus.attention) {
      if (const Stop stop = Attend(); stop != Stop::kNone) return stop;
    }
    if (instructions() >= last_instruction) return Stop::kInstructions;
    const Cycle limit = std::min(until, bus.next_alarm());
    if (asleep() && (stop_asleep || limit == kNoCycle)) return Stop::kAsleep;
    if (bus.now >= until) return Stop::kTime;

    if (asleep() || bus.now < stalled_until_) {
      IdleUntil(asleep() ? limit : std::min(limit, stalled_until_));
    } else if (instructions() < bus.next_probe) [[likely]] {
      Execute(std::min(limit - bus.now, last_instruction - instructions()));
    } else if (!breakpoints_.empty()) {
      if (StopsAtBreakpoint()) return Stop::kBreakpoint;
      Execute(1);
    } else if (SkipSpin(limit, last_instruction - instructions())) {
      return Stop::kAsleep;
    }
  }
}

// False if that could not be part of a spin.
bool Cpu::RunOneTrace(Cycle end) {
  if (bus.now + kLongestTrace > end) return false;
  Execute(kLongestTrace);
  return !bus.attention && !asleep() && bus.contact != Contact::kOther;
}

// Runs trace by trace, and says whether the registers come back to what they are.
bool Cpu::GoRound(Cycle end, int most_traces) {
  const auto state = [&] {
    return std::tuple(std::to_array(r), result, carry, overflow, saturated, lanes_ge, it, Masks());
  };
  const uint32_t start_pc = pc;
  const auto start = state();
  for (int i = 0; i < most_traces && RunOneTrace(end); ++i) {
    if (pc == start_pc && state() == start) return true;
  }
  return false;
}

// A loop that leaves registers and memory as they were goes round the same way until something
// comes from outside. Counting its rounds in place of running them changes nothing.
[[gnu::noinline]] bool Cpu::SkipSpin(Cycle limit, uint64_t most) {
  const Cycle end = bus.now + std::min(limit - bus.now, most);
  bus.contact = Contact::kNone;
  const bool looks_far = instructions() >= next_long_look_;
  const int most_traces = looks_far ? kTracesInALongSpin : kTracesInAShortSpin;
  // A run may resume anywhere, but a round starts where a branch leads. The first is the cheap
  // one, without a journal.
  bool spins = RunOneTrace(end) && GoRound(end, most_traces);
  const Cycle began = bus.now;
  if (spins) {
    bus.memory.BeginJournal();
    spins = GoRound(end, most_traces);
    spins &= bus.memory.EndJournal();
  }
  if (spins && limit == kNoCycle) return true;
  if (spins) bus.now = end - (end - bus.now) % (bus.now - began);
  probe_gap_ = spins ? kLeastProbeGap : std::min(2 * probe_gap_, kMostProbeGap);
  if (looks_far && probe_gap_ == kMostProbeGap) {
    next_long_look_ = instructions() + kGapBetweenLongLooks;
  }
  most_fuel_ = std::min(probe_gap_, kMostFuel);
  bus.next_probe = instructions() + probe_gap_;
  return false;
}

int Cpu::Translate(Range& code, uint8_t it_state, int most) {
  Translator translator(options_.isa, bus.memory, decoded_);
  const int count = translator.Translate(code, it_state, most);
  code.size = translator.pc() - code.base;
  Bind(decoded_, scratch_);
  return count;
}

const Entry* Cpu::FindOrTranslate() {
  Memory& memory = bus.memory;
  if (memory.code_changed()) [[unlikely]] {
    own_traces_.reset();
    memory.ForgetCode();
  }
  if (memory.patched() && memory.IsPatched({pc, kBytesInATrace})) return FindOwnTrace();
  if (const Entry* entry = shared_traces_->Find(pc)) return entry;
  const Range* code = memory.contents().CodeAt(pc);
  if (code == nullptr) return FindOwnTrace();
  Range rest = {pc, static_cast<uint32_t>(code->end() - pc)};
  const int count = Translate(rest, 0, kLongestTrace);
  return count == 0 ? nullptr : shared_traces_->Add(pc, count, decoded_, scratch_);
}

const Entry* Cpu::FindOwnTrace() {
  if (own_traces_ == nullptr || own_traces_->bytes() > kMostOwnTraceBytes) {
    own_traces_ = std::make_unique<TraceCache>(kOwnTableSize);
    bus.memory.ForgetCode();
  }
  table = own_traces_->table();
  if (const Entry* entry = own_traces_->Find(pc)) return entry;
  Range code = {pc, kBytesInATrace};
  const int count = Translate(code, 0, kLongestTrace);
  if (count == 0) return nullptr;
  bus.memory.WatchCode(code);
  return own_traces_->Add(pc, count, decoded_, scratch_);
}

void Cpu::SetBreakpoint(uint32_t address, bool on) {
  std::erase(breakpoints_, address);
  if (on) breakpoints_.push_back(address);
  bus.next_probe = 0;  // The run loop looks at breakpoints when a probe is due.
}

bool Cpu::StopsAtBreakpoint() {
  const std::pair here(instructions(), pc);
  return std::ranges::count(breakpoints_, pc) != 0 && std::exchange(paused_at_, here) != here;
}

void Cpu::SetGuard(const Guard* guard) {
  bus.memory.SetGuard(guard);
  may_run_all_code_.reset();
  bus.attention = true;
}

void Cpu::SetPc(uint32_t address) {
  if ((address & ~1U) != pc) sleep = Sleep::kAwake;
  pc = address & ~1U;
}

void Cpu::Fail(Trap kind, uint32_t value) { bus.Fail(DescribeTrap(kind, value, options_)); }

void Cpu::LockUp(Trap kind, uint32_t value) {
  bus.Fail({FailureKind::kLockUp,
            DescribeTrap(kind, value, options_).cause + ", and the CPU can take no further fault"});
}

}  // namespace dejanet::hw
