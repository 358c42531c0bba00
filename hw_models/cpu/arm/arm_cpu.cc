#include "dejanet/hw_models/cpu/arm/arm_cpu.h"

#include <utility>

#include "dejanet/hw_models/cpu/arm/thumb.h"
#include "dejanet/hw_models/cpu/semihosting.h"

namespace dejanet::hw {
namespace {

using thumb::kLr;
using thumb::kPc;
using thumb::kSp;

// As MRS and MSR number them. Those below kMsp are views of xPSR.
enum SpecialRegister : uint8_t {
  kMsp = 8,
  kPsp = 9,
  kPrimask = 16,
  kBasepri = 17,
  kBasepriMax = 18,
  kFaultmask = 19,
  kControl = 20,
};

constexpr std::string_view kNames[] = {"r0",  "r1",      "r2",      "r3",        "r4",     "r5",
                                       "r6",  "r7",      "r8",      "r9",        "r10",    "r11",
                                       "r12", "sp",      "lr",      "pc",        "xpsr",   "msp",
                                       "psp", "primask", "basepri", "faultmask", "control"};
constexpr int kXpsr = 16;
constexpr SpecialRegister kAfterXpsr[] = {kMsp, kPsp, kPrimask, kBasepri, kFaultmask, kControl};

}  // namespace

ArmCpu::ArmCpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces)
    : Cpu(options, contents, shared_traces) {
  AddSystemPeripherals();
}

void ArmCpu::ResetState() {
  mode_ = {};
  nvic_ = {};
  scb_ = {.vtor = options().start};
  traps_unaligned = !is_v7();
  if (traps_unaligned) scb_.ccr |= Scb::kTrapUnaligned;
  SetFlags(0);
  uint32_t vectors[2] = {};
  bus.memory.Peek(scb_.vtor, {reinterpret_cast<uint8_t*>(vectors), sizeof(vectors)});
  r[kSp] = vectors[0] & ~3U;
  r[kLr] = UINT32_MAX;
  BranchTo(vectors[1]);
}

bool ArmCpu::ExecuteSystem(const Op& op) {
  using thumb::System;
  switch (static_cast<System>(op.extra)) {
    case System::kReadSpecial:
      r[op.a] = privileged() || op.imm < kMsp || op.imm == kControl ? ReadSpecial(op.imm) : 0;
      break;
    case System::kWriteSpecial:
      if (privileged() || op.imm < kMsp) WriteSpecial(op.imm, r[op.b]);
      break;
    case System::kChangeMasks:
      if (privileged() && Bit(op.imm, 1)) WriteSpecial(kPrimask, Bit(op.imm, 4));
      if (privileged() && Bit(op.imm, 0)) WriteSpecial(kFaultmask, Bit(op.imm, 4));
      break;
    case System::kWaitForEvent:
      if (!std::exchange(mode_.event, false)) sleep = Sleep::kUntilEvent;
      bus.attention = true;
      break;
    case System::kWaitForInterrupt:
      sleep = Sleep::kUntilInterrupt;
      bus.attention = true;
      break;
    case System::kSendEvent:
      mode_.event = true;
      break;
    case System::kLoadExclusive: {
      uint32_t value = 0;
      if (!Load(r[op.b], op.c, value, /*must_align=*/true)) return false;
      mode_.exclusive = r[op.b];
      r[op.a] = value;
      break;
    }
    case System::kStoreExclusive:
      return StoreExclusive(op);
    case System::kClearExclusive:
      mode_.exclusive.reset();
      break;
    case System::kDivide:
      return Divide(op);
    case System::kSemihost:
      r[0] = Semihost(bus, r[0], r[1]);
      break;
  }
  return true;
}

bool ArmCpu::Divide(const Op& op) {
  const auto widen = [&](uint32_t x) { return op.imm != 0 ? int64_t{static_cast<int32_t>(x)} : x; };
  if (r[op.c] == 0 && (scb_.ccr & Scb::kTrapDivideByZero) != 0) return Raise(Trap::kDivideByZero);
  r[op.a] = r[op.c] == 0 ? 0 : widen(r[op.b]) / widen(r[op.c]);
  return true;
}

bool ArmCpu::StoreExclusive(const Op& op) {
  const uint32_t address = r[op.b];
  if (address % op.c != 0) return Raise(Trap::kUnalignedStore, address);
  const bool holds = std::exchange(mode_.exclusive, std::nullopt) == address;
  if (holds && !Store(address, op.c, r[op.imm])) return false;
  r[op.a] = holds ? 0 : 1;
  return true;
}

uint32_t ArmCpu::ReadSpecial(uint32_t number) const {
  switch (number) {
    case kMsp:
    case kPsp:
      return mode_.on_process_stack == (number == kPsp) ? r[kSp] : mode_.other_sp;
    case kPrimask:
      return mode_.primask;
    case kBasepri:
    case kBasepriMax:
      return mode_.basepri;
    case kFaultmask:
      return mode_.faultmask;
    case kControl:
      return mode_.on_process_stack << 1 | mode_.unprivileged;
    default:
      if (number >= kMsp) return 0;
      return Xpsr() & ((Bit(number, 0) ? 0x1FF : 0) | (Bit(number, 2) ? 0 : 0xF8000000));
  }
}

void ArmCpu::WriteSpecial(uint32_t number, uint32_t value) {
  const uint8_t priority = is_v7() ? value : 0;
  switch (number) {
    case kMsp:
    case kPsp:
      (mode_.on_process_stack == (number == kPsp) ? r[kSp] : mode_.other_sp) = value & ~3U;
      break;
    case kPrimask:
      mode_.primask = Bit(value, 0);
      break;
    case kBasepriMax:
      if (priority == 0 || (mode_.basepri != 0 && priority >= mode_.basepri)) break;
      [[fallthrough]];
    case kBasepri:
      mode_.basepri = priority;
      break;
    case kFaultmask:
      if (is_v7() && (!Bit(value, 0) || ExecutionPriority() >= 0)) mode_.faultmask = Bit(value, 0);
      break;
    case kControl:
      mode_.unprivileged = is_v7() && Bit(value, 0);
      if (mode_.exception == kNoException) SelectStack(Bit(value, 1));
      break;
    default:
      if (number < 4) SetFlags(value);
  }
  bus.attention |= !nvic_.pending.empty();
}

uint32_t ArmCpu::Xpsr() const {
  const uint32_t flags = negative() << 4 | zero() << 3 | carry << 2 | overflow << 1 | saturated;
  return flags << 27 | (it & 3) << 25 | mode_.thumb << 24 | (it >> 2) << 10 | mode_.exception;
}

void ArmCpu::SetXpsr(uint32_t value) {
  SetFlags(value);
  it = is_v7() ? Bits(value, 15, 10) << 2 | Bits(value, 26, 25) : 0;
  if ((it & 15) == 0) it = 0;
  mode_.exception = static_cast<int>(Bits(value, 7, 0));
}

void ArmCpu::SetFlags(uint32_t value) {
  result = (Bit(value, 31) ? INT64_MIN : 0) | !Bit(value, 30);
  carry = Bit(value, 29);
  overflow = Bit(value, 28);
  saturated = is_v7() && Bit(value, 27);
}

void ArmCpu::SelectStack(bool process) {
  if (std::exchange(mode_.on_process_stack, process) != process) std::swap(r[kSp], mode_.other_sp);
}

std::span<const std::string_view> ArmCpu::RegisterNames() const { return kNames; }

uint32_t ArmCpu::ReadRegister(int number) const {
  if (number > kXpsr) return ReadSpecial(kAfterXpsr[number - kXpsr - 1]);
  if (number == kXpsr) return Xpsr();
  return number == kPc ? pc : r[number];
}

void ArmCpu::WriteRegister(int number, uint32_t value) {
  if (number > kXpsr) return WriteSpecial(kAfterXpsr[number - kXpsr - 1], value);
  if (number == kXpsr) return SetXpsr(value);
  if (number == kPc) return SetPc(value);
  r[number] = value;
}

uint32_t ArmCpu::ReturnAddress() const { return r[kLr] & ~1U; }

}  // namespace dejanet::hw
