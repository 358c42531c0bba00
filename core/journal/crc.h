// The checksum of the journal's groups, and of what its records stand for.

#ifndef DEJANET_CORE_JOURNAL_CRC_H_
#define DEJANET_CORE_JOURNAL_CRC_H_

#include <cstdint>
#include <string_view>

namespace dejanet::journal {

// CRC-32C, continuing from `crc`.
uint32_t Crc(uint32_t crc, std::string_view bytes);

}  // namespace dejanet::journal

#endif  // DEJANET_CORE_JOURNAL_CRC_H_
