// NOR flash with the basic commands of Intel's CFI command set, written to any address in it:
//
//   0x40, then the data   programs up to a word, which can only clear bits
//   0x20, then 0xD0       erases the block, to all ones
//   0x70, 0x50, 0xFF      shows the status, clears its errors, shows the contents again
//
// After an operation's command, reads give the status, whose bit 7 is set once it is done.

#ifndef DEJANET_HW_MODELS_PERIPHERALS_NOR_FLASH_H_
#define DEJANET_HW_MODELS_PERIPHERALS_NOR_FLASH_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "dejanet/hw_models/cpu/peripheral.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {

class NorFlash : public Peripheral {
 public:
  struct Operation {
    bool is_erase = false;
    Range range;
    uint32_t data = 0;
  };

  explicit NorFlash(const PeripheralSpec& spec);

  // The write or erase that is under way.
  const std::optional<Operation>& operation() const { return operation_; }
  // Called as each one starts, which is the moment to aim a power cut at.
  void OnOperation(std::function<void(const Operation&)> observer) {
    observer_ = std::move(observer);
  }
  // Ends the operation now. With a `tear` of zero it completes; any other value picks which of its
  // bits have changed.
  virtual void Interrupt(uint64_t tear);

  void Reset() override;
  uint32_t Read(uint32_t offset, int size) override;
  void Write(uint32_t offset, uint32_t value, int size) override;
  void OnAlarm() override { Interrupt(0); }

 protected:
  // For flash that takes other commands.
  NorFlash() = default;
  void Start(const Operation& operation, Cycle duration);
  void Apply(const Operation& operation, uint64_t tear);

 private:
  void Command(uint8_t command);

  uint32_t block_size_ = 0;
  Cycle program_time_ = 0;
  Cycle erase_time_ = 0;
  uint8_t first_half_ = 0;  // Of a command that takes two writes.
  uint8_t errors_ = 0;
  std::optional<Operation> operation_;
  std::function<void(const Operation&)> observer_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_PERIPHERALS_NOR_FLASH_H_
