#include "dejanet/hw_models/cpu/semihosting.h"

#include <algorithm>
#include <string>

namespace dejanet::hw {
namespace {

enum Operation : uint8_t {
  kOpen = 0x01,
  kClose = 0x02,
  kWriteCharacter = 0x03,
  kWriteString = 0x04,
  kWrite = 0x05,
  kRead = 0x06,
  kIsTerminal = 0x09,
  kSeek = 0x0A,
  kLength = 0x0C,
  kClock = 0x10,
  kErrno = 0x13,
  kCommandLine = 0x15,
  kHeapInfo = 0x16,
  kExit = 0x18,
  kExitExtended = 0x20,
};

enum Handle : uint8_t { kConsole = 1, kFeatures = 2 };

constexpr uint32_t kApplicationExit = 0x20026;
constexpr uint32_t kError = UINT32_MAX;
constexpr uint32_t kNoSuchFile = 2;
// It has kExitExtended, and tells standard output from standard error.
constexpr uint8_t kFeatureBytes[] = {'S', 'H', 'F', 'B', 3};

}  // namespace

uint32_t Semihosting::Word(uint32_t block, int index) const {
  uint32_t word = 0;
  bus_->memory.Peek(block + 4 * index, {reinterpret_cast<uint8_t*>(&word), sizeof(word)});
  return word;
}

bool Semihosting::Put(uint32_t address, std::initializer_list<uint32_t> words) const {
  for (const uint32_t word : words) {
    if (!bus_->Write(address, 4, word)) return false;
    address += 4;
  }
  return true;
}

// Returns how many bytes it did not print.
uint32_t Semihosting::Print(uint32_t address, uint32_t size, bool ends_at_zero) const {
  uint8_t byte = 0;
  for (; size > 0 && bus_->memory.Peek(address++, {&byte, 1}); --size) {
    if (ends_at_zero && byte == 0) break;
    if (bus_->console != nullptr) bus_->console->OnByte(byte);
  }
  return size;
}

uint32_t Semihosting::Open(uint32_t block) {
  std::string name(32, '\0');
  bus_->memory.Peek(Word(block, 0), {reinterpret_cast<uint8_t*>(name.data()), name.size()});
  name.resize(std::min(name.find('\0'), name.size()));
  if (name == ":tt") return kConsole;
  if (name != ":semihosting-features") return kError;
  position_ = 0;
  return kFeatures;
}

// Reading and writing return how many bytes they left. The console has no input.
uint32_t Semihosting::UseFile(uint32_t operation, uint32_t block) {
  const uint32_t handle = Word(block, 0);
  uint32_t address = Word(block, 1);
  uint32_t left = Word(block, 2);
  if (operation == kWrite) return handle == kConsole ? Print(address, left, false) : left;
  if (operation == kRead) {
    for (; handle == kFeatures && left > 0 && position_ < sizeof(kFeatureBytes); --left) {
      if (!bus_->Write(address++, 1, kFeatureBytes[position_++])) break;
    }
    return left;
  }
  if (handle != kConsole && handle != kFeatures) return kError;
  if (operation == kIsTerminal) return handle == kConsole;
  if (operation == kLength) return handle == kConsole ? 0 : sizeof(kFeatureBytes);
  if (operation == kSeek && handle == kFeatures) position_ = Word(block, 1);
  return 0;
}

uint32_t Semihosting::Call(uint32_t operation, uint32_t argument) {
  const uint32_t first = Word(argument, 0);
  switch (operation) {
    case kOpen:
      return Open(argument);
    case kClose:
    case kWrite:
    case kRead:
    case kIsTerminal:
    case kSeek:
    case kLength:
      return UseFile(operation, argument);
    case kWriteCharacter:
      return Print(argument, 1, false);
    case kWriteString:
      Print(argument, UINT32_MAX, true);
      return 0;
    case kClock:
      return bus_->now / std::max(bus_->clock_hz / 100, 1U);
    case kErrno:
      return kNoSuchFile;
    case kCommandLine:
      return Word(argument, 1) > 0 && bus_->Write(first, 1, 0) && Put(argument + 4, {0}) ? 0
                                                                                         : kError;
    case kHeapInfo: {
      // A heap with no place of its own grows towards the stack.
      const Range heap = heap_.size != 0 ? heap_ : stack_;
      const bool put =
          Put(first, {heap.base, heap.base + heap.size, stack_.base + stack_.size, stack_.base});
      return put ? 0 : kError;
    }
    case kExit:
      bus_->Exit(argument == kApplicationExit ? 0 : 1);
      return 0;
    case kExitExtended:
      bus_->Exit(first == kApplicationExit ? static_cast<int>(Word(argument, 1)) : 1);
      return 0;
    default:
      return kError;
  }
}

}  // namespace dejanet::hw
