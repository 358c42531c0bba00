#include "dejanet/hw_models/firmware/port/flash_storage.h"

#include <cstring>

#include "dejanet/hw_models/firmware/port/hardware.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {
namespace {

// For two 16-bit chips side by side.
constexpr uint32_t kErase = 0x00200020;
constexpr uint32_t kConfirm = 0x00D000D0;
constexpr uint32_t kProgram = 0x00400040;
constexpr uint32_t kClearStatus = 0x00500050;
constexpr uint32_t kShowContents = 0x00FF00FF;
constexpr uint32_t kReady = 0x00800080;
constexpr uint32_t kErrors = 0x003A003A;

constexpr uint32_t kProgramMicroseconds = 10;
constexpr uint32_t kEraseMicroseconds = 500;

Error Operate(uintptr_t address, uint32_t command, uint32_t word, uint32_t pause) {
  Register(address) = command;
  Register(address) = word;
  uint32_t status = 0;
  while ((status & kReady) != kReady) {
    Nap(pause);
    status = Register(address);
  }
  if ((status & kErrors) != 0) Register(address) = kClearStatus;
  Register(address) = kShowContents;
  return (status & kErrors) == 0 ? Error::kNone : Error::kIo;
}

}  // namespace

Error FlashStorage::Read(int bank, size_t offset, std::span<char> out) {
  std::memcpy(out.data(), reinterpret_cast<const char*>(FlashBlock(bank) + offset), out.size());
  return Error::kNone;
}

Error FlashStorage::Write(int bank, size_t offset, std::string_view bytes) {
  if (offset + bytes.size() > kBankSize) return Error::kNoSpace;
  Error error = Error::kNone;
  for (size_t done = 0; done < bytes.size() && error == Error::kNone; done += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[done], sizeof(word));
    error = Operate(FlashBlock(bank) + offset + done, kProgram, word, kProgramMicroseconds);
  }
  return error;
}

Error FlashStorage::Erase(int bank) {
  return Operate(FlashBlock(bank), kErase, kConfirm, kEraseMicroseconds);
}

}  // namespace dejanet::mcu
