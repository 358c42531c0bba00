// Runs random programs on two CPUs, one of which compiles its traces. Both get the same interrupts,
// MPU regions, changes to their code and debugger's stops, and must agree wherever they stop.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cfenv>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/cpu/cpu.h"
#include "dejanet/hw_models/cpu/translator.h"
#include "tests/interop/mcu/random_instructions.h"
#include "tests/property/mcu/host.h"
#include "tests/property/mcu/random_program.h"

namespace dejanet::hw {
namespace {

constexpr int kDevicesOfAProgram = 12;
constexpr int kRunsOfADevice = 10;
// Small, so that traces push one another out of it.
constexpr uint32_t kTableSize = 64;

// In gdb's numbers.
constexpr int kSp = 13;
constexpr int kLr = 14;
constexpr int kPc = 15;
constexpr int kXpsr = 16;
constexpr int kMspLimit = 23;
constexpr int kRiscvPc = 32;

constexpr uint32_t kIser = 0xE000E100;
constexpr uint32_t kCcr = 0xE000ED14;
constexpr uint32_t kCpacr = 0xE000ED88;
constexpr uint32_t kMpuControl = 0xE000ED94;
constexpr uint32_t kMpuNumber = 0xE000ED98;
constexpr uint32_t kMpuBase = 0xE000ED9C;
constexpr uint32_t kMpuAttributes = 0xE000EDA0;
constexpr uint32_t kFpccr = 0xE000EF34;

// Interrupts now and then. It notes when it is accessed, and a read gives the time.
class Ticker final : public Peripheral {
 public:
  Ticker(Cycle period, std::string& log) : period_(period), log_(&log) {}

  void Reset() override { SetAlarm(now() + period_); }
  uint32_t Read(uint32_t offset, int size) override {
    Write(offset, 0, size);
    return now();
  }
  void Write(uint32_t offset, uint32_t value, int size) override {
    absl::StrAppend(log_, " ", now(), ":", offset, ":", size, ":", value);
  }
  void OnAlarm() override {
    is_raised_ = !is_raised_;
    SetInterrupt(0, is_raised_);
    SetAlarm(now() + (is_raised_ ? 1 : period_));
  }

 private:
  Cycle period_;
  std::string* log_;
  bool is_raised_ = false;
};

struct Snapshot {
  std::string summary;
  std::vector<uint32_t> registers;
  std::vector<uint8_t> memory;
};

// All that is done to it comes from its seed, and from its own state.
class Device {
 public:
  Device(Isa isa, const Program& program, TraceCache& traces, uint32_t seed)
      : isa_(isa), program_(&program), random_(seed) {
    CpuOptions options = {.isa = isa, .start = kCode, .clock_hz = 1'000'000};
    options.handle_faults = OneIn(4);
    if (OneIn(2)) options.stack = {kPageSize - 256, kPageSize};
    cpu_ = Cpu::Create(options, program.contents, traces);
    const uint16_t line = IsArm(isa) ? 0 : kMachineTimerLine;
    cpu_->bus.Add(std::make_unique<Ticker>(3 + random_() % 100, log_), kGap, {line});
    Reset();
  }

  Snapshot RunOnce() {
    const bool is_lost = !kLowMemory.Contains(cpu_->pc) || cpu_->asleep();
    if (stop_ >= Stop::kSoftwareReset || is_lost || OneIn(3)) Reset();
    Meddle();
    const uint64_t budgets[] = {1, random_() % 50, random_() % 200, 1000, 1000, 1000};
    const uint64_t last = cpu_->instructions() + budgets[random_() % std::size(budgets)];
    stop_ = cpu_->Run(cpu_->bus.now + random_() % 600, last, /*stop_asleep=*/false);
    return Take();
  }

 private:
  bool OneIn(uint32_t count) { return random_() % count == 0; }
  uint32_t SomeStart() { return program_->starts[random_() % program_->starts.size()]; }
  void Write(uint32_t address, uint32_t value) { cpu_->bus.Write(address, 4, value); }

  void Reset() {
    cpu_->Reset();
    if (IsArm(isa_)) {
      SetUpArm();
    } else {
      SetUpRiscv();
    }
    const uint32_t start = SomeStart() + (OneIn(16) ? kCopiedCode - kCode : 0);
    cpu_->WriteRegister(IsArm(isa_) ? kPc : kRiscvPc, start);
  }

  uint32_t SomeValue() {
    const uint32_t places[] = {SomeStart() | 1, kGap.base, kPageSize - 2, kCode - 4, 0x80008000};
    return OneIn(8) ? places[random_() % std::size(places)] : RandomValue(random_);
  }

  void SetUpArm() {
    Write(kIser, OneIn(2));
    Write(kCcr, OneIn(8) ? 0x218 : 0x200);
    Write(kCpacr, OneIn(32) ? 0 : 0xF << 20);
    Write(kFpccr, OneIn(4) ? random_() & 0xC0000000 : 0);
    if (isa_ != Isa::kArmV6M && OneIn(4)) SetUpMpu();
    for (int i = 0; i < kSp; ++i) cpu_->WriteRegister(i, SomeValue());
    const uint32_t sp = kPageSize + random_() % 256 * 4;
    cpu_->WriteRegister(kSp, sp);
    cpu_->WriteRegister(kLr, SomeStart() | 1);
    cpu_->WriteRegister(kXpsr, random_() & 0xF80F0000);
    if (isa_ == Isa::kCortexM33 && OneIn(4)) cpu_->WriteRegister(kMspLimit, sp - random_() % 128);
    if (ModelOf(isa_).fpu == Fpu::kNone) return;
    const int fpscr = static_cast<int>(cpu_->RegisterNames().size()) - 1;
    for (int i = fpscr - 32; i < fpscr; i += 2) {
      const uint64_t pair = OneIn(16) ? 0 : RandomFloatPair(isa_, random_);
      cpu_->WriteRegister(i, pair);
      cpu_->WriteRegister(i + 1, pair >> 32);
    }
    // Mostly the modes in which the host's FPU stands in.
    cpu_->WriteRegister(fpscr, OneIn(4) ? random_() & kFpscrBits : 0x10);
  }

  // One region of low memory with any rights, over the default map.
  void SetUpMpu() {
    const uint32_t bits = 5 + random_() % 8;
    const uint32_t base = random_() % kLowMemory.size >> bits << bits;
    const uint32_t rights = random_();
    Write(kMpuNumber, 0);
    if (isa_ == Isa::kCortexM33) {
      Write(kMpuBase, base | Bits(rights, 2, 0));
      Write(kMpuAttributes, (base + (1 << bits) - 32) | 1);
    } else {
      Write(kMpuBase, base);
      Write(kMpuAttributes, (rights & 0x17000000) | (bits - 1) << 1 | 1);
    }
    Write(kMpuControl, 5);
  }

  void SetUpRiscv() {
    // CSRW mtvec, x1; CSRW mie, x2; CSRW mstatus, x3.
    static constexpr uint32_t kSetUp[] = {0x30509073, 0x30411073, 0x30019073};
    cpu_->bus.memory.Poke(0, {reinterpret_cast<const uint8_t*>(kSetUp), sizeof(kSetUp)});
    cpu_->WriteRegister(1, program_->handler);
    cpu_->WriteRegister(2, 1 << 7);
    cpu_->WriteRegister(3, OneIn(2) ? 8 : 0);
    cpu_->WriteRegister(kRiscvPc, 0);
    cpu_->Run(kNoCycle, cpu_->instructions() + std::size(kSetUp), /*stop_asleep=*/false);
    for (int i = 3; i < kRiscvPc; ++i) cpu_->WriteRegister(i, SomeValue());
    cpu_->WriteRegister(1, SomeStart());
    cpu_->WriteRegister(2, kPageSize + random_() % 256 * 4);
  }

  // As a debugger would.
  void Meddle() {
    if (OneIn(32)) cpu_->SetBreakpoint(SomeStart(), true);
    if (OneIn(16)) {
      const Range range = {static_cast<uint32_t>(random_() % kData.size), 512};
      cpu_->bus.memory.SetWatchpoint({.range = range, .reads = OneIn(2), .writes = OneIn(2)}, true);
    }
    if (OneIn(32)) {
      const Case patch = RandomCase(isa_, random_);
      cpu_->bus.memory.Poke(SomeStart(), patch.code);
    }
  }

  Snapshot Take() {
    Snapshot snapshot = {.memory = std::vector<uint8_t>(kLowMemory.size)};
    snapshot.summary = absl::StrCat(
        "stop ", static_cast<int>(stop_), " at cycle ", cpu_->bus.now, ", instruction ",
        cpu_->instructions(), ", stack ", cpu_->peak_stack(), ", written ",
        cpu_->bus.memory.written_bytes(), ", failure '",
        cpu_->failure() ? cpu_->failure()->cause : "", "', accesses", std::exchange(log_, ""));
    for (size_t i = 0; i < cpu_->RegisterNames().size(); ++i) {
      snapshot.registers.push_back(cpu_->ReadRegister(static_cast<int>(i)));
    }
    cpu_->bus.memory.Peek(kLowMemory.base, snapshot.memory);
    return snapshot;
  }

  Isa isa_;
  const Program* program_;
  std::mt19937 random_;
  std::string log_;
  std::unique_ptr<Cpu> cpu_;
  Stop stop_ = Stop::kNone;
};

// Nothing if there is none.
std::string Difference(const Snapshot& actual, const Snapshot& expected) {
  if (actual.summary != expected.summary) return actual.summary + ", and not " + expected.summary;
  for (size_t i = 0; i < actual.registers.size(); ++i) {
    if (actual.registers[i] == expected.registers[i]) continue;
    return absl::StrCat("register ", i, " is ", absl::Hex(actual.registers[i]), ", and not ",
                        absl::Hex(expected.registers[i]));
  }
  return actual.memory == expected.memory ? "" : "memory differs";
}

struct Comparison {
  std::string difference;
  size_t compiled_bytes = 0;
};

// The devices of a program share its traces.
Comparison Compare(Isa isa, uint32_t seed, CompileOptions options) {
  std::mt19937 random(seed);
  const Program program = RandomProgram(isa, random);
  TraceCache interpreted(kTableSize);
  TraceCache compiled(kTableSize, options);
  for (int device = 0; device < kDevicesOfAProgram; ++device) {
    const uint32_t device_seed = random();
    Device oracle(isa, program, interpreted, device_seed);
    Device subject(isa, program, compiled, device_seed);
    for (int run = 0; run < kRunsOfADevice; ++run) {
      const Snapshot expected = oracle.RunOnce();
      const std::string difference = Difference(subject.RunOnce(), expected);
      if (difference.empty()) continue;
      return {absl::StrCat("device ", device, ", run ", run, ": ", difference)};
    }
  }
  return {.compiled_bytes = compiled.compiled_bytes()};
}

class RandomPrograms : public testing::TestWithParam<Isa> {};

TEST_P(RandomPrograms, RunAlikeCompiledAndInterpreted) {
  size_t compiled_bytes = 0;
  ASSERT_TRUE(rc::check([&] {
    const uint32_t seed =
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>()));
    // A late compile mixes both kinds of trace.
    const Comparison result = Compare(GetParam(), seed, {.at_run = seed % 4 == 0 ? 3U : 1U});
    if (!result.difference.empty()) RC_FAIL(result.difference);
    compiled_bytes += result.compiled_bytes;
  }));
  EXPECT_EQ(compiled_bytes > 0, kHostCompiles);
}

INSTANTIATE_TEST_SUITE_P(Cpus, RandomPrograms,
                         testing::Values(Isa::kArmV6M, Isa::kArmV7M, Isa::kCortexM4, Isa::kCortexM7,
                                         Isa::kCortexM33, Isa::kRv32Imac));

TEST(HostCode, StopsGrowingAtItsLimit) {
  constexpr size_t kLimit = 32 << 10;
  const Comparison bounded = Compare(Isa::kCortexM4, 1, {.at_run = 1, .most_bytes = kLimit});
  EXPECT_EQ(bounded.difference, "");
  EXPECT_LE(bounded.compiled_bytes, kLimit);
  EXPECT_EQ(bounded.compiled_bytes > kLimit / 4, kHostCompiles);
  EXPECT_EQ(Compare(Isa::kCortexM4, 1, {.at_run = 1}).compiled_bytes > kLimit, kHostCompiles);
}

TEST(HostCode, IsLeftOutIfTheSystemRefusesItsMemory) {
  const Comparison result = Compare(Isa::kCortexM4, 1, {.at_run = 1, .most_bytes = SIZE_MAX / 2});
  EXPECT_EQ(result.difference, "");
  EXPECT_EQ(result.compiled_bytes, 0);
}

TEST(HostCode, IgnoresTheHostsRoundingMode) {
  ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
  for (uint32_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(Compare(Isa::kCortexM7, seed, {.at_run = 1}).difference, "");
  }
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace dejanet::hw
