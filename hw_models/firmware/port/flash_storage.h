// A journal's two banks, each at the start of an erase block of NOR flash with Intel's commands.

#ifndef DEJANET_HW_MODELS_FIRMWARE_PORT_FLASH_STORAGE_H_
#define DEJANET_HW_MODELS_FIRMWARE_PORT_FLASH_STORAGE_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "dejanet/core/port/storage.h"

namespace dejanet::mcu {

class FlashStorage final : public Storage {
 public:
  size_t Capacity() override { return kBankSize; }
  Result<size_t> Size(int /*bank*/) override { return kBankSize; }
  Error Read(int bank, size_t offset, std::span<char> out) override;
  Error Write(int bank, size_t offset, std::string_view bytes) override;
  Error Erase(int bank) override;
  // Writes and erases have finished when they return.
  Error Sync(Callback /*done*/) override { return Error::kNone; }

 private:
  static constexpr size_t kBankSize = 2048;
};

}  // namespace dejanet::mcu

#endif  // DEJANET_HW_MODELS_FIRMWARE_PORT_FLASH_STORAGE_H_
