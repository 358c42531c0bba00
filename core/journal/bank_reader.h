// Reads one bank through a window of one chunk or one record. Internal to the journal.

#ifndef DEJANET_CORE_JOURNAL_BANK_READER_H_
#define DEJANET_CORE_JOURNAL_BANK_READER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/journal/format.h"
#include "dejanet/core/port/storage.h"

namespace dejanet::journal {

class BankReader {
 public:
  BankReader(Storage& storage, int bank, Allocator& allocator);

  // The first failure to read. Every answer after it is meaningless.
  Error error() const { return error_; }
  size_t size() const { return size_; }
  bool has_header() const { return has_header_; }
  const BankHeader& header() const { return header_; }

  // Fewer bytes at the end of the bank, and none after a failure. Valid until the next call.
  std::string_view View(size_t offset, size_t count);
  // Whether a whole group is at `offset`. If so, `size` is that of its records.
  bool HasGroup(size_t offset, size_t& size);
  // Whether a later group was begun, which proves that the one at `offset` had been synced.
  bool HasGroupAfter(size_t offset);
  bool IsErasedFrom(size_t offset);

 private:
  template <class Header>
  bool Load(size_t offset, Header& header);
  bool LoadGroupHeader(size_t offset, GroupHeader& group);

  Storage* storage_;
  Buffer window_;
  BankHeader header_;
  size_t window_offset_ = 0;
  size_t size_ = 0;
  size_t chunk_;
  int bank_;
  Error error_ = Error::kNone;
  bool has_header_ = false;
};

}  // namespace dejanet::journal

#endif  // DEJANET_CORE_JOURNAL_BANK_READER_H_
