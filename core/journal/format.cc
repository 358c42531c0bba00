#include "core/journal/format.h"

#include <array>

namespace dejanet::journal {
namespace {

// Bits for each look-up: an MCU would rather keep the kilobyte.
constexpr int kStep = sizeof(size_t) > 4 ? 8 : 4;

constexpr auto kTable = [] {
  std::array<uint32_t, 1U << kStep> table{};
  for (uint32_t i = 0; i < table.size(); ++i) {
    uint32_t crc = i;
    for (int bit = 0; bit < kStep; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
    table[i] = crc;
  }
  return table;
}();

}  // namespace

uint32_t Crc(uint32_t crc, std::string_view bytes) {
  crc = ~crc;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; bit += kStep) crc = crc >> kStep ^ kTable[crc % kTable.size()];
  }
  return ~crc;
}

}  // namespace dejanet::journal
