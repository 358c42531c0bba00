// What a memory-mapped peripheral implements. It never ticks: it works out its state from now()
// when it is asked, and sets an alarm for the next moment at which it must act.
//
//   class Doorbell final : public Peripheral {
//     void Reset() override {}
//     uint32_t Read(uint32_t, int) override { SetInterrupt(0, false); return 0; }
//     void Write(uint32_t, uint32_t delay, int) override { SetAlarm(now() + delay); }
//     void OnAlarm() override { SetInterrupt(0, true); }
//   };

#ifndef DEJANET_HW_MODELS_CPU_PERIPHERAL_H_
#define DEJANET_HW_MODELS_CPU_PERIPHERAL_H_

#include <array>
#include <cstdint>

#include "dejanet/hw_models/cpu/memory.h"

namespace dejanet::hw {

// Counts the CPU's clock from the board's creation. An instruction takes one cycle.
using Cycle = uint64_t;
inline constexpr Cycle kNoCycle = UINT64_MAX;

// Lines below kExternalLines go to the interrupt controller, and these straight to the CPU.
enum Line : uint16_t {
  kExternalLines = 240,
  kNmiLine = kExternalLines,
  kMachineSoftwareLine,
  kMachineTimerLine,
  kMachineExternalLine,
  kLineCount,
};

class InterruptInputs {
 public:
  virtual void SetLine(int line, bool level) = 0;

 protected:
  ~InterruptInputs() = default;
};

// Whatever listens to a UART, or to the semihosting console.
class SerialDevice {
 public:
  virtual void OnByte(uint8_t byte) = 0;

 protected:
  ~SerialDevice() = default;
};

// SplitMix64.
inline uint64_t NextRandom(uint64_t& state) {
  uint64_t z = state += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

class Bus;

class Peripheral {
 public:
  virtual ~Peripheral() = default;

  // Called before the first instruction too. The alarm is off and the outputs are low by then.
  virtual void Reset() = 0;
  // `size` is 1, 2 or 4 bytes, and `offset` is a multiple of it.
  virtual uint32_t Read(uint32_t offset, int size) = 0;
  virtual void Write(uint32_t offset, uint32_t value, int size) = 0;
  virtual void OnAlarm() {}
  // Whether a read there changes nothing, and gives the same until an alarm, a write or input from
  // outside. The CPU skips over a loop that only polls such registers.
  virtual bool IsSteady(uint32_t /*offset*/) const { return false; }
  // Whether a read there changes nothing, so that a debugger may make it.
  virtual bool ReadsQuietly(uint32_t offset) const { return IsSteady(offset); }
  // Sets any free-running counter so that its low 32 bits wrap at that cycle.
  virtual void WrapAt(Cycle /*cycle*/) {}
  // A cycle is no longer as long as it was. Bus::clock_hz has the new rate.
  virtual void OnClockChange(uint32_t /*old_hz*/) {}

 protected:
  Cycle now() const { return *now_; }
  // Replaces the previous alarm; kNoCycle means none.
  void SetAlarm(Cycle cycle);
  // `output` indexes the lines that the board gave it. An output without a line does nothing.
  void SetInterrupt(size_t output, bool level) {
    if ((levels_ >> output & 1) != level) Toggle(output);
  }
  Bus& bus() const { return *bus_; }
  Range range() const { return range_; }

 private:
  friend class Bus;

  void Toggle(size_t output);

  Bus* bus_ = nullptr;
  const Cycle* now_ = nullptr;
  Range range_;
  int slot_ = 0;
  uint32_t levels_ = 0;
  std::array<uint16_t, 32> lines_{};
  size_t line_count_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_PERIPHERAL_H_
