// The layout of a bank, which docs/journal.md describes. Internal to the journal.

#ifndef DEJANET_CORE_JOURNAL_FORMAT_H_
#define DEJANET_CORE_JOURNAL_FORMAT_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/journal/crc.h"
#include "dejanet/core/port/storage.h"

namespace dejanet::journal {

static_assert(std::endian::native == std::endian::little, "the headers are stored as they are");

inline constexpr uint32_t kFormat = 2;
inline constexpr uint64_t kMagic = 0x4A'54'45'4E'41'4A'45'44;  // "DEJANETJ".

template <class Header>
std::string_view BytesOf(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

// Each header ends with the check of the rest.
template <class Header>
uint32_t CheckOf(const Header& header, uint32_t seed) {
  return Crc(seed, {BytesOf(header).data(), sizeof(header) - sizeof(header.check)});
}

// The same in every format to come.
struct BankHeader {
  uint64_t magic = kMagic;
  uint32_t format = kFormat;
  uint32_t generation = 0;
  uint32_t salt = 0;
  uint32_t check = 0;  // Seeds the check of each group, so stale or forged ones are not valid.
};

struct GroupHeader {
  uint32_t size = 0;    // Of the records, without their padding.
  uint32_t offset = 0;  // The low bits of its own.
  uint32_t records_check = 0;
  uint32_t check = 0;
};

constexpr size_t Padded(size_t size) {
  return (size + Storage::kWriteUnit - 1) / Storage::kWriteUnit * Storage::kWriteUnit;
}

// How much to read or write at once. Flash gains nothing from large pieces.
inline constexpr size_t kSmallChunk = 64;
inline size_t ChunkFor(Storage& storage) {
  return storage.Capacity() == SIZE_MAX ? size_t{32} << 10 : kSmallChunk;
}

}  // namespace dejanet::journal

#endif  // DEJANET_CORE_JOURNAL_FORMAT_H_
