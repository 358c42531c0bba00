#include "dejanet/core/journal/crc.h"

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

// kLater[n][byte] is what a byte adds to the CRC when n more follow it. An MCU leaves this out.
template <size_t kBytes>
constexpr auto kLater = [] {
  std::array<std::array<uint32_t, kTable.size()>, kBytes> tables{kTable};
  for (size_t n = 1; n < kBytes; ++n) {
    for (size_t i = 0; i < kTable.size(); ++i)
      tables[n][i] = tables[n - 1][i] >> 8 ^ kTable[tables[n - 1][i] % kTable.size()];
  }
  return tables;
}();

// Consumes whole blocks. The look-ups of a block do not wait for each other.
template <size_t kBytes>
uint32_t AddBlocks(uint32_t crc, std::string_view& bytes) {
  for (; bytes.size() >= kBytes; bytes.remove_prefix(kBytes)) {
    uint32_t next = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < kBytes; ++i, crc >>= 8)
      next ^= kLater<kBytes>[kBytes - 1 - i][(static_cast<uint8_t>(bytes[i]) ^ crc) & 0xFF];
    crc = next;
  }
  return crc;
}

}  // namespace

uint32_t Crc(uint32_t crc, std::string_view bytes) {
  crc = ~crc;
  if constexpr (kStep == 8) crc = AddBlocks<8>(crc, bytes);
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; bit += kStep) crc = crc >> kStep ^ kTable[crc % kTable.size()];
  }
  return ~crc;
}

}  // namespace dejanet::journal
