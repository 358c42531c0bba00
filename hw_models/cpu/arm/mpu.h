// The memory protection unit of ARMv7-M or ARMv8-M: its registers, and what they permit.

#ifndef DEJANET_HW_MODELS_CPU_ARM_MPU_H_
#define DEJANET_HW_MODELS_CPU_ARM_MPU_H_

#include <array>
#include <cstdint>

#include "dejanet/hw_models/cpu/memory.h"

namespace dejanet::hw {

class Mpu final : public Guard {
 public:
  static constexpr Range kRegisters = {0xE000ED90, 0x38};
  static constexpr uint32_t kMostRegions = 16;

  Mpu(bool is_v8, uint32_t regions) : is_v8_(is_v8), count_(regions) {}

  // By their offset in kRegisters.
  uint32_t Read(uint32_t offset) const;
  void Write(uint32_t offset, uint32_t value);

  bool enabled() const { return (control_ & 1) != 0; }
  // In the handlers of hard faults and NMIs, and under FAULTMASK.
  bool guards_negative_priorities() const { return (control_ & 2) != 0; }
  bool privileged() const { return privileged_; }
  void set_privileged(bool privileged) { privileged_ = privileged; }

  uint32_t Permitted(Range range, Access access) const override;
  // The response of ARMv8-M's TT instruction.
  uint32_t Test(uint32_t address) const;

 private:
  // RBAR, and RASR or RLAR.
  struct Region {
    uint32_t base = 0;
    uint32_t attributes = 0;
  };

  struct Rights {
    bool read = false;
    bool write = false;
    bool execute = false;
    int region = -1;
    uint64_t end = 0;  // They hold at least up to here.
  };

  Rights RightsAt(uint32_t address) const;
  // Also lowers `end` to where the answer may change.
  bool Covers(const Region& region, uint32_t address, uint64_t& end) const;
  void Grant(const Region& region, Rights& rights) const;
  // The region that the register at `offset` stands for.
  uint32_t Selected(uint32_t offset) const;

  bool is_v8_;
  uint32_t count_;
  bool privileged_ = true;
  uint32_t control_ = 0;
  uint32_t number_ = 0;
  std::array<Region, kMostRegions> regions_{};
  std::array<uint32_t, 2> memory_attributes_{};
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ARM_MPU_H_
