#include "dejanet/core/journal/bank_reader.h"

#include <algorithm>
#include <cstring>

namespace dejanet::journal {

template <class Header>
bool BankReader::Load(size_t offset, Header& header) {
  const std::string_view bytes = View(offset, sizeof(header));
  if (bytes.size() < sizeof(header)) return false;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return true;
}

BankReader::BankReader(Storage& storage, int bank, Allocator& allocator)
    : storage_(&storage), window_(allocator), chunk_(ChunkFor(storage)), bank_(bank) {
  const Result<size_t> size = storage.Size(bank);
  error_ = size.error();
  size_ = *size;
  has_header_ = Load(0, header_) && header_.magic == kMagic && header_.check == CheckOf(header_, 0);
}

std::string_view BankReader::View(size_t offset, size_t count) {
  if (error_ != Error::kNone || offset >= size_) return {};
  count = std::min(count, size_ - offset);
  if (offset < window_offset_ || offset + count > window_offset_ + window_.size()) {
    const size_t wanted = std::min(std::max(count, chunk_), size_ - offset);
    if (wanted > window_.capacity()) {
      window_.Release();
    } else {
      window_.Clear();
    }
    char* room = window_.Reserve(wanted);
    error_ = room == nullptr ? Error::kOutOfMemory : storage_->Read(bank_, offset, {room, wanted});
    if (error_ != Error::kNone) return {};
    window_.Commit(wanted);
    window_offset_ = offset;
  }
  return {window_.view().data() + (offset - window_offset_), count};
}

bool BankReader::LoadGroupHeader(size_t offset, GroupHeader& group) {
  return Load(offset, group) && group.offset == static_cast<uint32_t>(offset) &&
         group.check == CheckOf(group, header_.check);
}

bool BankReader::HasGroup(size_t offset, size_t& size) {
  GroupHeader group;
  if (!has_header_ || !LoadGroupHeader(offset, group)) return false;
  offset += sizeof(group);
  size = group.size;
  if (size > size_ - offset) return false;
  uint32_t crc = 0;
  for (size_t left = Padded(size); left > 0;) {
    const std::string_view bytes = View(offset, std::min(left, chunk_));
    if (bytes.empty()) return false;
    crc = Crc(crc, bytes);
    offset += bytes.size();
    left -= bytes.size();
  }
  return crc == group.records_check;
}

bool BankReader::HasGroupAfter(size_t offset) {
  GroupHeader group;
  while (has_header_ && error_ == Error::kNone && (offset += Storage::kWriteUnit) < size_) {
    if (LoadGroupHeader(offset, group)) return true;
  }
  return false;
}

bool BankReader::IsErasedFrom(size_t offset) {
  for (; error_ == Error::kNone && offset < size_; offset += chunk_) {
    for (const char byte : View(offset, chunk_)) {
      if (byte != Storage::kErased) return false;
    }
  }
  return true;
}

}  // namespace dejanet::journal
