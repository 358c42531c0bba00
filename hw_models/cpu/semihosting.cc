#include "dejanet/hw_models/cpu/semihosting.h"

namespace dejanet::hw {
namespace {

enum Operation : uint8_t {
  kOpen = 0x01,
  kClose = 0x02,
  kWriteCharacter = 0x03,
  kWriteString = 0x04,
  kWrite = 0x05,
  kIsTerminal = 0x09,
  kExit = 0x18,
  kExitExtended = 0x20,
};

constexpr uint32_t kApplicationExit = 0x20026;
constexpr uint32_t kConsoleName = 0x0074743A;  // ":tt"
constexpr uint32_t kConsole = 1;
constexpr uint32_t kError = UINT32_MAX;

uint32_t Word(const Bus& bus, uint32_t block, int index) {
  uint32_t word = 0;
  bus.memory.Peek(block + 4 * index, {reinterpret_cast<uint8_t*>(&word), sizeof(word)});
  return word;
}

// Returns how many bytes it did not print.
uint32_t Print(Bus& bus, uint32_t address, uint32_t size, bool ends_at_zero) {
  uint8_t byte = 0;
  for (; size > 0 && bus.memory.Peek(address++, {&byte, 1}); --size) {
    if (ends_at_zero && byte == 0) break;
    if (bus.console != nullptr) bus.console->OnByte(byte);
  }
  return size;
}

}  // namespace

uint32_t Semihost(Bus& bus, uint32_t operation, uint32_t argument) {
  const uint32_t first = Word(bus, argument, 0);
  switch (operation) {
    case kOpen:
      return Word(bus, first, 0) == kConsoleName ? kConsole : kError;
    case kClose:
      return first == kConsole ? 0 : kError;
    case kIsTerminal:
      return first == kConsole ? 1 : kError;
    case kWriteCharacter:
      return Print(bus, argument, 1, false);
    case kWriteString:
      Print(bus, argument, UINT32_MAX, true);
      return 0;
    case kWrite:
      if (first != kConsole) return Word(bus, argument, 2);
      return Print(bus, Word(bus, argument, 1), Word(bus, argument, 2), false);
    case kExit:
      bus.Exit(argument == kApplicationExit ? 0 : 1);
      return 0;
    case kExitExtended:
      bus.Exit(first == kApplicationExit ? static_cast<int>(Word(bus, argument, 1)) : 1);
      return 0;
    default:
      return kError;
  }
}

}  // namespace dejanet::hw
