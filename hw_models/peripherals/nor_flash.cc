#include "dejanet/hw_models/peripherals/nor_flash.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "dejanet/hw_models/cpu/bus.h"

namespace dejanet::hw {
namespace {

enum Commands : uint8_t {
  kProgramToo = 0x10,
  kErase = 0x20,
  kProgram = 0x40,
  kClearStatus = 0x50,
  kLockSetup = 0x60,
  kShowStatus = 0x70,
  kConfirm = 0xD0,
};
constexpr uint8_t kReady = 0x80;
constexpr uint8_t kSequenceError = 0x30;

constexpr Setting kSettings[] = {{"erase_block", 4096, 64, 1 << 20},
                                 {"program_us", 10, 0, 1'000'000},
                                 {"erase_us", 2000, 0, 10'000'000}};

Cycle CyclesOf(const PeripheralSpec& spec, std::string_view setting) {
  return uint64_t{spec.settings.at(setting)} * spec.clock_hz / 1'000'000;
}

}  // namespace

NorFlash::NorFlash(const PeripheralSpec& spec)
    : block_size_(spec.settings.at("erase_block")),
      program_time_(CyclesOf(spec, "program_us")),
      erase_time_(CyclesOf(spec, "erase_us")) {}

void NorFlash::Reset() {
  Interrupt(0);
  first_half_ = 0;
  errors_ = 0;
  bus().memory.Hide(range().base, false);
}

uint32_t NorFlash::Read(uint32_t /*offset*/, int /*size*/) {
  // As from two 16-bit chips side by side.
  return (operation_ ? 0 : kReady | errors_) * 0x00010001U;
}

void NorFlash::Write(uint32_t offset, uint32_t value, int size) {
  if (operation_) return;
  const uint8_t first_half = std::exchange(first_half_, 0);
  if (first_half == kProgram || first_half == kProgramToo) {
    Start({.range = {range().base + offset, static_cast<uint32_t>(size)}, .data = value},
          program_time_);
  } else if (first_half == kErase && static_cast<uint8_t>(value) == kConfirm) {
    const uint32_t start = offset - offset % block_size_;
    Start({.is_erase = true,
           .range = {range().base + start, std::min(block_size_, range().size - start)}},
          erase_time_);
  } else if (first_half == kErase) {
    errors_ = kSequenceError;
  } else if (first_half != kLockSetup) {  // No block is ever locked.
    Command(value);
  }
}

void NorFlash::Command(uint8_t command) {
  if (command == kProgram || command == kProgramToo || command == kErase || command == kLockSetup) {
    first_half_ = command;
  }
  if (command == kClearStatus) errors_ = 0;
  bus().memory.Hide(range().base, first_half_ != 0 || command == kShowStatus);
}

void NorFlash::Start(const Operation& operation, Cycle duration) {
  operation_ = operation;
  SetAlarm(now() + std::max<Cycle>(duration, 1));
  if (observer_) observer_(operation);
}

void NorFlash::Interrupt(uint64_t tear) {
  if (!operation_) return;
  SetAlarm(kNoCycle);
  Apply(*std::exchange(operation_, std::nullopt), tear);
}

void NorFlash::Apply(const Operation& operation, uint64_t tear) {
  const auto [is_erase, range, data] = operation;
  Memory& memory = bus().memory;
  if (is_erase && tear == 0) return memory.EraseFlash(range);

  // Up to some point the work is done, and from there each bit may have changed or not.
  std::vector<uint8_t> bytes(range.size);
  memory.Peek(range.base, bytes);
  const size_t done = tear == 0 ? bytes.size() : NextRandom(tear) % bytes.size();
  const bool rest_is_untouched = NextRandom(tear) % 2 == 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const uint8_t changed = i < done ? 0xFF : rest_is_untouched && i > done ? 0 : NextRandom(tear);
    bytes[i] = is_erase ? bytes[i] | changed : bytes[i] & (data >> 8 * i | ~changed);
  }
  memory.Poke(range.base, bytes);
}

const PeripheralKind kNorFlash = {.name = "nor-flash",
                                  .size = 1 << 20,
                                  .settings = kSettings,
                                  .is_flash = true,
                                  .create = Create<NorFlash>};

}  // namespace dejanet::hw
