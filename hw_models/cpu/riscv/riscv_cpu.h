// An RV32IMAC hart with Zicsr, in machine mode.

#ifndef DEJANET_HW_MODELS_CPU_RISCV_RISCV_CPU_H_
#define DEJANET_HW_MODELS_CPU_RISCV_RISCV_CPU_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dejanet/hw_models/cpu/cpu.h"

namespace dejanet::hw {

enum class RiscvSystem : uint8_t {
  kCsr,     // r[a] = the CSR, which r[b] then changes; imm is the encoding.
  kAtomic,  // r[a] = the word at r[b], which r[c] then changes; imm is the operation.
  kReturn,  // MRET, which leaves its target in r[a].
  kWaitForInterrupt,
  kSemihost,
};

class RiscvCpu final : public Cpu {
 public:
  RiscvCpu(const CpuOptions& options, const Contents& contents, TraceCache& shared_traces)
      : Cpu(options, contents, shared_traces) {}

  std::span<const std::string_view> RegisterNames() const override;
  uint32_t ReadRegister(int number) const override;
  void WriteRegister(int number, uint32_t value) override;
  uint32_t ReturnAddress() const override { return r[1]; }
  void WrapCountersAt(Cycle cycle) override;

 private:
  struct State {
    bool enabled = false;  // mstatus.MIE and MPIE.
    bool was_enabled = false;
    uint32_t mie = 0;
    uint32_t mip = 0;
    uint32_t mtvec = 0;
    uint32_t mscratch = 0;
    uint32_t mepc = 0;
    uint32_t mcause = 0;
    uint32_t mtval = 0;
    uint64_t cycle_offset = 0;
    uint64_t instret_offset = 0;
    std::optional<uint32_t> reservation;
  };

  void ResetState() override;
  bool ExecuteSystem(const Op& op) override;
  void SetLine(int line, bool level) override;
  void CheckInterrupts() override;
  void TakeTrap(Trap kind, uint32_t value) override;
  uint32_t Masks() const override { return state_.enabled ? 0 : 1; }

  void Enter(uint32_t cause, uint32_t value);
  bool Atomic(const Op& op);
  bool AccessCsr(const Op& op);
  std::optional<uint32_t> ReadCsr(uint32_t number) const;
  void WriteCsr(uint32_t number, uint32_t value);

  State state_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_RISCV_RISCV_CPU_H_
