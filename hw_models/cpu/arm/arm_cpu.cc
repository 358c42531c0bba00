#include "dejanet/hw_models/cpu/arm/arm_cpu.h"

#include <array>
#include <utility>
#include <vector>

#include "dejanet/hw_models/cpu/arm/thumb.h"

namespace dejanet::hw {
namespace {

using enum thumb::Register;
using enum thumb::SpecialRegister;

constexpr std::string_view kNames[] = {
    "r0",  "r1",      "r2",      "r3",        "r4",      "r5",     "r6",    "r7",   "r8",
    "r9",  "r10",     "r11",     "r12",       "sp",      "lr",     "pc",    "xpsr", "msp",
    "psp", "primask", "basepri", "faultmask", "control", "msplim", "psplim"};
constexpr std::string_view kFloatNames[] = {
    "s0",  "s1",  "s2",  "s3",  "s4",  "s5",  "s6",  "s7",  "s8",  "s9",  "s10",
    "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21",
    "s22", "s23", "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "fpscr"};
constexpr int kXpsr = 16;
constexpr thumb::SpecialRegister kAfterXpsr[] = {kMsp,       kPsp,     kPrimask,  kBasepri,
                                                 kFaultmask, kControl, kMspLimit, kPspLimit};
constexpr uint32_t kGeBits = 0x000F0000;

bool ChangesOnlyRegistersAndMasks(const Op& op) {
  using enum thumb::System;
  const auto kind = static_cast<thumb::System>(op.extra);
  if (kind == kWriteSpecial) return op.imm >= kPrimask && op.imm <= kFaultmask;
  return kind == kReadSpecial || kind == kChangeMasks || kind == kDivide;
}

// How many come before the floating-point ones.
int PlainRegisters(const CpuModel& model) {
  return static_cast<int>(std::size(kNames)) - (model.arm_version >= 8 ? 0 : 2);
}

}  // namespace

ArmCpu::ArmCpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces)
    : Cpu(options, contents, shared_traces),
      model_(ModelOf(options.isa)),
      return_base_(is_v8() && !options.arm.secure ? 0xFFFFFFA0 : 0xFFFFFFE1),
      mpu_(is_v8(), mpu_regions()) {
  AddSystemPeripherals();
  AddExtensions();
}

void ArmCpu::ResetState() {
  mode_ = {};
  nvic_ = {};
  scb_ = {.vtor = options().start};
  float_ = {};
  float_ready = false;
  if (mpu_.enabled()) SetGuard(nullptr);
  mpu_ = Mpu(is_v8(), mpu_regions());
  traps_unaligned = !is_v7();
  if (traps_unaligned) scb_.ccr |= Scb::kTrapUnaligned;
  if (is_v8()) scb_.ccr |= Scb::kNestedThread;
  SetXpsr(0);
  uint32_t vectors[2] = {};
  bus.memory.Peek(scb_.vtor, {reinterpret_cast<uint8_t*>(vectors), sizeof(vectors)});
  r[kSp] = vectors[0] & ~3U;
  r[kLr] = UINT32_MAX;
  BranchTo(vectors[1]);
}

bool ArmCpu::ExecuteSystem(const Op& op) {
  using thumb::System;
  if (!ChangesOnlyRegistersAndMasks(op)) bus.contact = Contact::kOther;
  switch (static_cast<System>(op.extra)) {
    case System::kReadSpecial:
      r[op.a] = privileged() || op.imm < kMsp || op.imm == kControl ? ReadSpecial(op.imm) : 0;
      break;
    case System::kWriteSpecial:
      if (op.imm < 4) WriteFlags(r[op.b], op.c);
      if (privileged() && op.imm >= kMsp) WriteSpecial(op.imm, r[op.b]);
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
      r[0] = Semihost(r[0], r[1]);
      break;
    case System::kLoadUnprivileged:
      return AccessUnprivileged(op, /*loads=*/true);
    case System::kStoreUnprivileged:
      return AccessUnprivileged(op, /*loads=*/false);
    case System::kLoadAligned:
      return AccessPlainly(op, /*loads=*/true, /*must_align=*/true);
    case System::kStoreAligned:
      return AccessPlainly(op, /*loads=*/false, /*must_align=*/true);
    case System::kSetStack:
      if (r[op.b] < stack_floor) return Raise(Trap::kStackLimit, r[op.b]);
      r[kSp] = r[op.b] & ~3U;
      break;
    case System::kTestTarget:
      r[op.a] = TestTarget(r[op.b], op.imm != 0);
      break;
    case System::kUseFloat:
      return UseFloat();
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

bool ArmCpu::AccessPlainly(const Op& op, bool loads, bool must_align) {
  if (!loads) return Store(r[op.b] + op.imm, op.c, r[op.a], must_align);
  uint32_t value = 0;
  if (!Load(r[op.b] + op.imm, op.c, value, must_align)) return false;
  r[op.a] = value;
  return true;
}

bool ArmCpu::AccessUnprivileged(const Op& op, bool loads) {
  acts_unprivileged_ = true;
  if (mpu_.enabled()) GuardAs(false);
  const bool done = AccessPlainly(op, loads, /*must_align=*/false);
  acts_unprivileged_ = false;
  UpdateGuard();
  return done;
}

uint32_t ArmCpu::TestTarget(uint32_t address, bool unprivileged) {
  constexpr uint32_t kIsSecure = 1 << 22;
  const uint32_t security = options().arm.secure ? kIsSecure : 0;
  if (!privileged()) return security;
  Mpu asked = mpu_;
  asked.set_privileged(!unprivileged);
  return security | asked.Test(address);
}

void ArmCpu::GuardAs(bool is_privileged) {
  const bool is_negative =
      mode_.faultmask || nvic_.active.Has(kHardFault) || nvic_.active.Has(kNmi);
  const bool applies = mpu_.enabled() && (!is_negative || mpu_.guards_negative_priorities());
  const Guard* guard = applies ? &mpu_ : nullptr;
  if (guard == bus.memory.guard() && is_privileged == mpu_.privileged()) return;
  mpu_.set_privileged(is_privileged);
  SetGuard(guard);
}

uint32_t ArmCpu::ReadSpecial(uint32_t number) const {
  switch (number) {
    case kMsp:
    case kPsp:
      return mode_.on_process_stack == (number == kPsp) ? r[kSp] : mode_.other_sp;
    case kMspLimit:
    case kPspLimit:
      return mode_.on_process_stack == (number == kPspLimit) ? stack_floor : mode_.other_floor;
    case kPrimask:
      return mode_.primask;
    case kBasepri:
    case kBasepriMax:
      return mode_.basepri;
    case kFaultmask:
      return mode_.faultmask;
    case kControl:
      return mode_.uses_float << 2 | mode_.on_process_stack << 1 | mode_.unprivileged;
    default:
      return Xpsr() & ((Bit(number, 0) ? 0x1FF : 0) | (Bit(number, 2) ? 0 : 0xF8000000 | kGeBits));
  }
}

void ArmCpu::WriteSpecial(uint32_t number, uint32_t value) {
  const uint8_t priority = is_v7() ? value & priority_mask() : 0;
  switch (number) {
    case kMsp:
    case kPsp:
      (mode_.on_process_stack == (number == kPsp) ? r[kSp] : mode_.other_sp) = value & ~3U;
      break;
    case kMspLimit:
    case kPspLimit:
      (mode_.on_process_stack == (number == kPspLimit) ? stack_floor : mode_.other_floor) =
          value & ~7U;
      WatchStack();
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
      UpdateGuard();
      break;
    case kControl:
      mode_.unprivileged = is_v7() && Bit(value, 0);
      if (mode_.exception == kNoException) SelectStack(Bit(value, 1));
      mode_.uses_float = has_fpu() && Bit(value, 2);
      float_ready = false;
      UpdateGuard();
      break;
    default:
      break;
  }
  bus.attention |= !nvic_.pending.empty();
}

void ArmCpu::WriteFlags(uint32_t value, uint32_t parts) {
  if (parts != thumb::kGeFlags) SetFlags(value);
  if ((parts & thumb::kGeFlags) != 0) lanes_ge = Bits(value, 19, 16);
}

uint32_t ArmCpu::Xpsr() const {
  const uint32_t flags = negative() << 4 | zero() << 3 | carry << 2 | overflow << 1 | saturated;
  return flags << 27 | (it & 3) << 25 | mode_.thumb << 24 | lanes_ge << 16 | (it >> 2) << 10 |
         mode_.exception;
}

void ArmCpu::SetXpsr(uint32_t value) {
  SetFlags(value);
  lanes_ge = model_.has_dsp ? Bits(value, 19, 16) : 0;
  it = is_v7() ? Bits(value, 15, 10) << 2 | Bits(value, 26, 25) : 0;
  if ((it & 15) == 0) it = 0;
  mode_.exception = static_cast<int>(Bits(value, 7, 0));
}

void ArmCpu::SetFlags(uint32_t value) {
  SetConditionFlags(value);
  saturated = is_v7() && Bit(value, 27);
}

void ArmCpu::SelectStack(bool process) {
  if (std::exchange(mode_.on_process_stack, process) == process) return;
  std::swap(r[kSp], mode_.other_sp);
  std::swap(stack_floor, mode_.other_floor);
  task_floor = process && supervisor != nullptr ? supervisor->OnTaskResumed() : 0;
  WatchStack();
}

std::span<const std::string_view> ArmCpu::RegisterNames() const {
  static const auto kByModel = [] {
    std::array<std::vector<std::string_view>, std::size(kCpuModels)> all;
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].assign(kNames, kNames + PlainRegisters(kCpuModels[i]));
      if (kCpuModels[i].fpu == Fpu::kNone) continue;
      all[i].insert(all[i].end(), std::begin(kFloatNames), std::end(kFloatNames));
    }
    return all;
  }();
  return kByModel[static_cast<size_t>(options().isa)];
}

uint32_t ArmCpu::ReadRegister(int number) const {
  if (number >= PlainRegisters(model_)) return r[kFirstFloat + number - PlainRegisters(model_)];
  if (number > kXpsr) return ReadSpecial(kAfterXpsr[number - kXpsr - 1]);
  if (number == kXpsr) return Xpsr();
  return number == kPc ? pc : r[number];
}

void ArmCpu::WriteRegister(int number, uint32_t value) {
  if (number >= PlainRegisters(model_)) {
    r[kFirstFloat + number - PlainRegisters(model_)] = value;
    return;
  }
  if (number > kXpsr) return WriteSpecial(kAfterXpsr[number - kXpsr - 1], value);
  if (number == kXpsr) return SetXpsr(value);
  if (number == kPc) return SetPc(value);
  r[number] = value;
}

uint32_t ArmCpu::ReturnAddress() const { return r[kLr] & ~1U; }

}  // namespace dejanet::hw
