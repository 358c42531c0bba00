// Finding the bank in use, and telling a torn tail from damage.

#include "dejanet/core/journal/bank_reader.h"
#include "dejanet/core/journal/format.h"
#include "dejanet/core/journal/journal.h"

namespace dejanet {

using journal::BankReader;

namespace {

constexpr size_t kFirstGroup = sizeof(journal::BankHeader);
constexpr size_t kEmptyJournalSize = kFirstGroup + sizeof(journal::GroupHeader);

}  // namespace

Error Journal::Open() {
  BankReader first(*storage_, 0, *allocator_);
  BankReader second(*storage_, 1, *allocator_);
  const Error error = Load(first, second);
  if (first.error() != Error::kNone) return first.error();
  return second.error() != Error::kNone ? second.error() : error;
}

Error Journal::Load(BankReader& first, BankReader& second) {
  BankReader* const banks[] = {&first, &second};
  for (bank_ = 0; bank_ < Storage::kBanks; ++bank_) {
    const BankReader& bank = *banks[bank_];
    if (bank.has_header() && bank.header().format > journal::kFormat) return Error::kNewerFormat;
  }
  bank_ = second.header().generation > first.header().generation || !first.has_header() ? 1 : 0;
  for (int tried = 0; tried < Storage::kBanks; ++tried, bank_ ^= 1) {
    BankReader& bank = *banks[bank_];
    end_ = kFirstGroup;
    if (const Error error = Replay(bank); error != Error::kNone) return error;
    if (end_ == kFirstGroup) continue;  // At most a compaction that was cut short.
    generation_ = bank.header().generation;
    seed_ = bank.header().check;
    torn_ = !bank.IsErasedFrom(end_);
    // New records must not follow a header that promises an older reader that it knows them.
    wants_snapshot_ = torn_ || bank.header().format != journal::kFormat;
    spare_erased_ = banks[bank_ ^ 1]->IsErasedFrom(0);
    return Error::kNone;
  }

  // A journal is created empty, so anything longer was once whole.
  for (bank_ = 0; bank_ < Storage::kBanks; ++bank_) {
    end_ = banks[bank_]->has_header() ? kFirstGroup : 0;
    if (!banks[bank_]->IsErasedFrom(kEmptyJournalSize)) return Error::kDamaged;
  }
  bank_ = first.IsErasedFrom(0) ? 1 : 0;
  spare_erased_ = banks[bank_ ^ 1]->IsErasedFrom(0);
  return Error::kNone;
}

Error Journal::Replay(BankReader& bank) {
  for (size_t size = 0; bank.HasGroup(end_, size);) {
    if (const Error error = ReplayGroup(bank, size); error != Error::kNone) return error;
    end_ += sizeof(journal::GroupHeader) + journal::Padded(size);
    if (snapshot_end_ == 0) snapshot_end_ = end_;
  }
  return bank.HasGroupAfter(end_) ? Error::kDamaged : bank.error();
}

Error Journal::ReplayGroup(BankReader& bank, size_t size) {
  for (size_t offset = end_ + sizeof(journal::GroupHeader); size > 0;) {
    const size_t record_size = Record::SizeOf(bank.View(offset, Record::kLongestPrefix));
    if (record_size == 0 || record_size > size) return Error::kDamaged;
    std::string_view bytes = bank.View(offset, record_size);
    if (bytes.empty()) return bank.error();
    if (const Error error = owner_->Restore(Record::Take(bytes)); error != Error::kNone)
      return error;
    offset += record_size;
    size -= record_size;
  }
  return Error::kNone;
}

}  // namespace dejanet
