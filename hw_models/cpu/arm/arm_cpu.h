// A Cortex-M0 or Cortex-M3: its modes, special registers and exceptions.

#ifndef DEJANET_HW_MODELS_CPU_ARM_ARM_CPU_H_
#define DEJANET_HW_MODELS_CPU_ARM_ARM_CPU_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dejanet/hw_models/cpu/arm/nvic.h"
#include "dejanet/hw_models/cpu/cpu.h"

namespace dejanet::hw {

class ArmCpu final : public Cpu {
 public:
  ArmCpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces);

  std::span<const std::string_view> RegisterNames() const override;
  uint32_t ReadRegister(int number) const override;
  void WriteRegister(int number, uint32_t value) override;
  uint32_t ReturnAddress() const override;

 private:
  class SysTick;
  class SystemControl;

  // The registers of the system control block that only hold a value.
  struct Scb {
    static constexpr uint32_t kSleepOnExit = 1 << 1;  // In scr.
    static constexpr uint32_t kEventOnPend = 1 << 4;
    static constexpr uint32_t kNestedThread = 1 << 0;  // In ccr.
    static constexpr uint32_t kUserMayPend = 1 << 1;
    static constexpr uint32_t kTrapUnaligned = 1 << 3;
    static constexpr uint32_t kTrapDivideByZero = 1 << 4;
    static constexpr uint32_t kAlignStack = 1 << 9;

    uint32_t vtor = 0;
    uint32_t scr = 0;
    uint32_t ccr = kAlignStack;
    uint32_t cfsr = 0;
    uint32_t hfsr = 0;
    uint32_t mmfar = 0;
    uint32_t bfar = 0;
  };

  struct Mode {
    int exception = kNoException;  // IPSR.
    bool thumb = true;
    bool unprivileged = false;
    bool on_process_stack = false;
    bool primask = false;
    bool faultmask = false;
    uint8_t basepri = 0;
    uint32_t other_sp = 0;
    bool event = false;
    std::optional<uint32_t> exclusive;
  };

  // arm_cpu.cc
  void ResetState() override;
  bool ExecuteSystem(const Op& op) override;
  bool Divide(const Op& op);
  bool StoreExclusive(const Op& op);
  uint32_t ReadSpecial(uint32_t number) const;
  void WriteSpecial(uint32_t number, uint32_t value);
  uint32_t Xpsr() const;
  void SetXpsr(uint32_t value);
  void SetFlags(uint32_t value);
  void SelectStack(bool process);

  // exceptions.cc
  void SetLine(int line, bool level) override;
  void CheckInterrupts() override;
  void TakeTrap(Trap kind, uint32_t value) override;
  void FinishExchange() override;
  void Pend(int exception);
  int PriorityWithoutPrimask() const;
  int ExecutionPriority() const;
  void Enter(int exception);
  bool PushFrame();
  void Return(uint32_t code);
  bool PopFrame(bool from_process_stack);
  void BranchTo(uint32_t target);

  // system_control.cc
  void AddSystemPeripherals();

  bool is_v7() const { return options().isa == Isa::kArmV7M; }
  bool privileged() const { return mode_.exception != kNoException || !mode_.unprivileged; }

  Mode mode_;
  Scb scb_;
  Nvic nvic_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ARM_ARM_CPU_H_
