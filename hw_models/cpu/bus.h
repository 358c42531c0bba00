// Joins a CPU to memory and peripherals, and keeps their clock, alarms and interrupt lines.

#ifndef DEJANET_HW_MODELS_CPU_BUS_H_
#define DEJANET_HW_MODELS_CPU_BUS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/hw_models/cpu/failure.h"
#include "dejanet/hw_models/cpu/memory.h"
#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

// Why a run returned. Of two reasons at once, the later in this list is given.
enum class Stop : uint8_t {
  kNone,
  kClockChanged,  // Only within Board::Run().
  kTime,          // The time limit has come.
  kAsleep,        // The CPU waits for an interrupt.
  kInstructions,  // The instruction limit has come.
  kBreakpoint,    // The next instruction has a breakpoint.
  kWatchpoint,    // The last instruction set one off.
  kRequested,     // By RequestStop().
  kSoftwareReset,
  kWatchdogReset,
  kExited,
  kFailed,
};

// What the CPU has had to do with anything but its registers and memory, from least to most.
enum class Contact : uint8_t { kNone, kSteadyRead, kOther };

enum class ResetCause : uint8_t { kPower, kSoftware, kWatchdog };

class Bus {
 public:
  static constexpr size_t kMostPeripherals = 64;

  Bus(const Contents& contents, InterruptInputs& cpu)
      : memory(contents), controller(&cpu), cpu_(&cpu) {
    slots_.reserve(kUsualPeripherals);
  }

  // Of two peripherals at one address, the first added answers.
  void Add(std::unique_ptr<Peripheral> peripheral, Range range, const std::vector<uint16_t>& lines);
  void ResetPeripherals();
  void WrapCountersAt(Cycle cycle);
  // The first peripheral of this class, or null.
  template <class T>
  T* Find() const {
    for (const Slot& slot : slots_) {
      if (auto* found = dynamic_cast<T*>(slot.peripheral.get())) return found;
    }
    return nullptr;
  }
  // For a peripheral that sets the CPU's clock.
  void SetClock(uint32_t hz);

  // False if nothing answers, or a peripheral called Refuse().
  bool Read(uint32_t address, int size, uint32_t& value);
  bool Write(uint32_t address, int size, uint32_t value);
  void Refuse() { refused_ = true; }
  // A peripheral's register, for a debugger. Nothing if reading it could change the run.
  std::optional<uint32_t> Inspect(uint32_t address);
  bool is_inspected() const { return is_inspected_; }

  Cycle next_alarm() const { return next_alarm_; }
  void RingAlarms();

  void RequestStop(Stop reason) {
    stop = std::max(stop, reason);
    attention = true;
  }
  void Exit(int status) {
    exit_status = status;
    RequestStop(Stop::kExited);
  }
  void Fail(Failure cause) {
    failure = std::move(cause);
    RequestStop(Stop::kFailed);
  }
  // Ends the run, since the firmware relies on `feature` and the model lacks it.
  void Lack(const std::string& feature) {
    Fail({FailureKind::kNotModelled, "it uses " + feature + ", which dejanet does not model"});
  }

  Cycle now = 0;
  uint32_t clock_hz = 0;
  Cycle busy_until = 0;  // The CPU looks at the alarms by then, unasked.
  // The CPU must look at interrupts, alarms and `stop` before its next instruction.
  bool attention = false;
  Stop stop = Stop::kNone;
  Contact contact = Contact::kOther;  // Since the CPU last cleared it.
  uint64_t next_probe = 0;  // When the CPU next looks for a spin, by its count of instructions.
  int exit_status = 0;
  std::optional<Failure> failure;
  Watchpoint watched;  // After Stop::kWatchpoint.
  Memory memory;
  InterruptInputs* controller;
  SerialDevice* console = nullptr;
  ResetCause last_reset = ResetCause::kPower;
  uint32_t serial_number = 1;  // Tells the devices of a fleet apart.
  uint64_t entropy = 0;        // The state of NextRandom(), for a random number generator.

 private:
  friend class Peripheral;

  static constexpr size_t kUsualPeripherals = 20;

  struct Slot {
    Range range;
    Cycle alarm = kNoCycle;
    std::unique_ptr<Peripheral> peripheral;
  };

  void NoteAccess(uint32_t address, uint32_t size, Access access);
  void NoteSteadyRead(uint32_t address);
  bool WriteBytes(uint32_t address, int size, uint32_t value);
  Slot* SlotAt(uint32_t address);
  void SetAlarm(int slot, Cycle cycle);
  void Drive(int line, bool level);

  InterruptInputs* cpu_;
  std::vector<Slot> slots_;
  uint64_t armed_ = 0;  // A bit for each slot.
  Cycle next_alarm_ = kNoCycle;
  int next_slot_ = 0;
  bool refused_ = false;
  bool is_inspected_ = false;
  std::pair<uint32_t, Cycle> last_wait_;  // A steady register, and the alarm that was next.
  uint64_t repeats_ = 0;
  Peripheral* last_written_ = nullptr;
  Range last_written_range_;
  std::array<uint8_t, kLineCount> drivers_{};  // Outputs may share a line.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_BUS_H_
