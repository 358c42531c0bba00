// Runs random instructions on random registers, here and on Unicorn, and compares all they change.
// DEJANET_INSTRUCTIONS sets how many must complete on each CPU.

#include <gtest/gtest.h>
#include <unicorn/unicorn.h>

#include <array>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "dejanet/hw_models/cpu/cpu.h"
#include "tests/interop/mcu/random_instructions.h"

namespace dejanet::hw {
namespace {

// Low, so that a small number or the sum of two is an address too.
constexpr Range kData = {0, 2 * kPageSize};
constexpr Range kCode = {0x200000, 16 * kPageSize};
constexpr int kXpsr = 16;
constexpr uint32_t kItBits = 0x0600FC00;

constexpr int kFloatRegisters = 33;
constexpr uint32_t kRoundingMode = 3 << 22;
constexpr uint32_t kCpacr = 0xE000ED88;
constexpr uint32_t kFpccr = 0xE000EF34;

bool HasFpu(Isa isa) { return ModelOf(isa).fpu != Fpu::kNone; }

using Data = std::array<uint8_t, kData.size>;

struct State {
  std::vector<uint32_t> registers;  // With any FPU's last.
  Data data{};
};

class Ours {
 public:
  explicit Ours(Isa isa) : cpu_(Cpu::Create({.isa = isa}, contents_, traces_)) {}

  // Returns the failure, if there is one.
  std::optional<Failure> Run(const Case& test, uint32_t pc, State& state) {
    const uint32_t vectors[] = {0, pc | 1};
    Memory& memory = cpu_->bus.memory;
    memory.Poke(0, {reinterpret_cast<const uint8_t*>(vectors), sizeof(vectors)});
    cpu_->Reset();
    memory.Poke(kData.base, state.data);
    memory.Poke(pc, test.code);
    const int count = static_cast<int>(state.registers.size());
    cpu_->bus.Write(kCpacr, 4, 0xF << 20);
    cpu_->bus.Write(kFpccr, 4, 0);  // Or the first instruction would start a context afresh.
    for (int i = 0; i < count; ++i) cpu_->WriteRegister(Number(i, count), state.registers[i]);
    cpu_->Run(kNoCycle, cpu_->instructions() + test.instructions, true);
    for (int i = 0; i < count; ++i) state.registers[i] = cpu_->ReadRegister(Number(i, count));
    memory.Peek(kData.base, state.data);
    return cpu_->failure();
  }

 private:
  int Number(int index, int count) const {
    const auto all = static_cast<int>(cpu_->RegisterNames().size());
    return count > kFloatRegisters && index > kXpsr ? all - count + index : index;
  }

  Contents contents_ = {.regions = {{kData}, {kCode, MemoryKind::kRom}}};
  TraceCache traces_{2};
  std::unique_ptr<Cpu> cpu_;
};

class Theirs {
 public:
  explicit Theirs(Isa isa) : is_arm_(IsArm(isa)) {
    if (is_arm_) {
      EXPECT_EQ(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &engine_), UC_ERR_OK);
      static constexpr int kModels[] = {UC_CPU_ARM_CORTEX_M0, UC_CPU_ARM_CORTEX_M3,
                                        UC_CPU_ARM_CORTEX_M4, UC_CPU_ARM_CORTEX_M7,
                                        UC_CPU_ARM_CORTEX_M33};
      uc_ctl_set_cpu_model(engine_, kModels[static_cast<size_t>(isa)]);
      // A random address may fall on the private peripheral bus, nearly all of which reads zero.
      uc_mmio_map(
          engine_, 0xE0000000, 0x100000,
          [](uc_engine*, uint64_t, unsigned, void*) -> uint64_t { return 0; }, nullptr,
          [](uc_engine*, uint64_t, unsigned, uint64_t, void*) {}, nullptr);
      for (int i = 0; i <= 12; ++i) ids_.push_back(UC_ARM_REG_R0 + i);
      ids_.insert(ids_.end(), {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC, UC_ARM_REG_XPSR});
      if (HasFpu(isa)) AddFpu();
    } else {
      EXPECT_EQ(uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &engine_), UC_ERR_OK);
      uc_ctl_set_cpu_model(engine_, UC_CPU_RISCV32_SIFIVE_E31);
      for (int i = 0; i < 32; ++i) ids_.push_back(UC_RISCV_REG_X0 + i);
      ids_.push_back(UC_RISCV_REG_PC);
    }
    uc_mem_map_ptr(engine_, kData.base, kData.size, UC_PROT_ALL, data_.data());
    uc_mem_map(engine_, kCode.base, kCode.size, UC_PROT_READ | UC_PROT_EXEC);
  }
  ~Theirs() { uc_close(engine_); }

  void Place(const Case& test, uint32_t pc) {
    uc_mem_write(engine_, pc, test.code.data(), test.code.size());
  }

  // Stops at `end`, since Unicorn miscounts instructions in IT blocks.
  uc_err Run(const Case& test, uint32_t pc, uint32_t end, State& state) {
    data_ = state.data;
    for (size_t i = is_arm_ ? 0 : 1; i < ids_.size(); ++i)
      uc_reg_write(engine_, ids_[i], &state.registers[i]);
    if (ids_.back() == UC_ARM_REG_FPSCR) {
      uc_reg_write(engine_, UC_ARM_REG_XPSR_NZCVQG, &state.registers[kXpsr]);
    }
    uc_ctl_remove_cache(engine_, uint64_t{pc}, uint64_t{pc} + test.code.size());
    const uc_err error = uc_emu_start(engine_, pc | is_arm_, end, 0, test.instructions);
    for (size_t i = 0; i < ids_.size(); ++i) uc_reg_read(engine_, ids_[i], &state.registers[i]);
    state.data = data_;
    return error;
  }

 private:
  void AddFpu() {
    for (int i = 0; i < 32; ++i) ids_.push_back(UC_ARM_REG_S0 + i);
    ids_.push_back(UC_ARM_REG_FPSCR);
    // A first instruction starts the floating-point context, which resets FPSCR.
    constexpr uint32_t kSpare = 0x10000000;
    const uint8_t vmov[] = {0xB0, 0xEE, 0x40, 0x0A};
    uc_mem_map(engine_, kSpare, kPageSize, UC_PROT_ALL);
    uc_mem_write(engine_, kSpare, vmov, sizeof(vmov));
    EXPECT_EQ(uc_emu_start(engine_, kSpare | 1, kSpare + sizeof(vmov), 0, 1), UC_ERR_OK);
    uc_mem_unmap(engine_, kSpare, kPageSize);
  }

  bool is_arm_;
  uc_engine* engine_ = nullptr;
  std::vector<int> ids_;
  alignas(kPageSize) Data data_{};
};

class Unicorn : public testing::TestWithParam<Isa> {
 protected:
  void RandomiseFpu(State& state) {
    state.registers[kXpsr] |= random_() & 0x000F0000;
    for (int i = 0; i < 16; ++i) {
      const uint64_t pair = RandomFloatPair(GetParam(), random_);
      state.registers.insert(state.registers.end(),
                             {static_cast<uint32_t>(pair), static_cast<uint32_t>(pair >> 32)});
    }
    state.registers.push_back(random_() & (random_() % 2 == 0 ? 0xF7C00000 : 0xF0C00000));
  }

  void Randomise(State& state, uint32_t pc) {
    const bool is_arm = IsArm(GetParam());
    state.registers.resize(is_arm ? kXpsr + 1 : 33);
    for (uint32_t& value : state.registers) value = RandomValue(random_);
    state.registers[is_arm ? 15 : 32] = pc;
    if (!is_arm) {
      state.registers[0] = 0;
      return;
    }
    state.registers[13] = kPageSize + random_() % 256 * 4;
    state.registers[kXpsr] =
        (random_() & (GetParam() == Isa::kArmV6M ? 0xF0000000 : 0xF8000000)) | 1 << 24;
    if (HasFpu(GetParam())) RandomiseFpu(state);
  }

  std::mt19937 random_{1};
};

TEST_P(Unicorn, AgreesOnRandomInstructions) {
  const char* setting = std::getenv("DEJANET_INSTRUCTIONS");
  const int64_t wanted = setting == nullptr ? 10'000 : std::atoll(setting);
  const int pc_index = IsArm(GetParam()) ? 15 : 32;
  std::unique_ptr<Ours> ours;
  std::unique_ptr<Theirs> theirs;
  State before;
  for (uint8_t& byte : before.data) byte = random_();
  int disagreements = 0;
  for (int64_t done = 0, tried = 0; done < wanted && disagreements < 20; ++tried) {
    const uint32_t offset = 32 * tried % kCode.size;
    if (offset == 0) {
      ours = std::make_unique<Ours>(GetParam());
      theirs = std::make_unique<Theirs>(GetParam());
    }
    const uint32_t pc = kCode.base + offset + random_() % 2 * 2;
    const Case test = RandomCase(GetParam(), random_);
    Randomise(before, pc);
    if (test.needs_nearest) before.registers.back() &= ~kRoundingMode;
    State mine = before;
    State other = before;
    const std::optional<Failure> failure = ours->Run(test, pc, mine);
    theirs->Place(test, pc);  // Even if it is not run, a later load may read it.
    // Unicorn has no alignment checks or Thumb bit, and cannot stop where the run began.
    const uint32_t end = failure ? pc + test.code.size() : mine.registers[pc_index];
    if (failure ? failure->kind == FailureKind::kHardFault : end - pc < test.code.size()) continue;
    const uc_err error = theirs->Run(test, pc, end, other);
    if (IsArm(GetParam())) other.registers[kXpsr] &= ~kItBits;
    // Unicorn passes over an illegal compressed instruction in silence.
    const bool is_skipped = failure && !IsArm(GetParam()) && test.code.size() == 2;
    if (is_skipped) other.registers[pc_index] = pc;
    // After a branch Unicorn may report an error about the target, which is not this instruction's.
    if (failure && !is_skipped ? error != UC_ERR_OK
                               : mine.registers == other.registers && mine.data == other.data) {
      done += failure ? 0 : test.instructions;
      continue;
    }
    ++disagreements;
    testing::Message differences;
    if (HasFpu(GetParam())) differences << "; FPSCR was " << std::hex << before.registers.back();
    for (size_t i = 0; i < mine.registers.size(); ++i) {
      if (mine.registers[i] == other.registers[i]) continue;
      differences << "; register " << std::to_string(i) << std::hex << " was "
                  << before.registers[i] << ", is " << mine.registers[i] << ", should be "
                  << other.registers[i];
    }
    ADD_FAILURE() << test.text << (failure ? failure->cause : "completes")
                  << "; Unicorn: " << uc_strerror(error) << differences;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpus, Unicorn,
                         testing::Values(Isa::kArmV6M, Isa::kArmV7M, Isa::kCortexM4, Isa::kCortexM7,
                                         Isa::kCortexM33, Isa::kRv32Imac));

}  // namespace
}  // namespace dejanet::hw
