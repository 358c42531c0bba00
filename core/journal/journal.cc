// Committing groups, and compacting into the spare bank.

#include "dejanet/core/journal/journal.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "dejanet/core/journal/format.h"

namespace dejanet {
namespace {

using journal::BankHeader;
using journal::BytesOf;
using journal::GroupHeader;
using journal::Padded;

constexpr char kZeros[sizeof(GroupHeader)] = {};

std::string_view PaddingFor(size_t size) { return {kZeros, Padded(size) - size}; }

GroupHeader HeaderFor(size_t size, size_t offset, uint32_t records_check, uint32_t seed) {
  GroupHeader group{static_cast<uint32_t>(size), static_cast<uint32_t>(offset), records_check};
  group.check = journal::CheckOf(group, seed);
  return group;
}

// Streams a bank's first group, a chunk at a time.
class SnapshotWriter final : public RecordSink {
 public:
  SnapshotWriter(Storage& storage, int bank, std::span<char> chunk)
      : storage_(&storage), chunk_(chunk), bank_(bank) {}

  size_t end() const { return end_; }

  Error Finish(const BankHeader& bank) {
    const size_t size = end_ + used_ - kStart;
    Put(PaddingFor(size));
    Flush();
    const struct {
      BankHeader bank;
      GroupHeader group;
    } headers{bank, HeaderFor(size, sizeof(bank), crc_, bank.check)};
    return error_ != Error::kNone ? error_ : storage_->Write(bank_, 0, BytesOf(headers));
  }

 private:
  static constexpr size_t kStart = sizeof(BankHeader) + sizeof(GroupHeader);

  void Put(std::string_view bytes) override {
    while (!bytes.empty() && error_ == Error::kNone) {
      const size_t count = std::min(bytes.size(), chunk_.size() - used_);
      std::memcpy(chunk_.data() + used_, bytes.data(), count);
      bytes.remove_prefix(count);
      used_ += count;
      if (used_ == chunk_.size()) Flush();
    }
  }

  void Flush() {
    const std::string_view bytes(chunk_.data(), std::exchange(used_, 0));
    if (bytes.empty() || error_ != Error::kNone) return;
    const bool fits = end_ + bytes.size() <= std::min<size_t>(storage_->Capacity(), UINT32_MAX);
    error_ = fits ? storage_->Write(bank_, end_, bytes) : Error::kNoSpace;
    crc_ = journal::Crc(crc_, bytes);
    end_ += bytes.size();
  }

  Storage* storage_;
  std::span<char> chunk_;
  size_t used_ = 0;
  size_t end_ = kStart;
  uint32_t crc_ = 0;
  int bank_;
  Error error_ = Error::kNone;
};

}  // namespace

Journal::Journal(Storage& storage, Allocator& allocator, JournalOwner& owner,
                 JournalOptions options)
    : storage_(&storage),
      allocator_(&allocator),
      owner_(&owner),
      options_(options),
      pending_(allocator) {}

void Journal::Put(std::string_view bytes) {
  dirty_ = true;
  if (wants_snapshot_) return;
  // A snapshot needs no memory, and will hold whatever this record says.
  if ((pending_.empty() && !pending_.Append({kZeros, sizeof(kZeros)})) || !pending_.Append(bytes))
    Compact();
  // The commit would put a snapshot in the place of so large a group, so stop gathering it.
  if (pending_.size() > options_.compact_at && pending_.size() / 2 > snapshot_end_) Compact();
}

void Journal::Compact() {
  dirty_ = wants_snapshot_ = true;
  pending_.Release();
}

void Journal::Commit() {
  if (!commit_due()) return;
  Error error = Error::kNone;
  if (!opened_is_durable_) {
    // Until then the spare bank may be the only durable one, and no group may follow the last.
    sync_ = Sync::kOfOpened;
    if (generation_ == 0) error = WriteSnapshot();
  } else {
    sync_ = wants_snapshot_ || OutgrowsBank() ? Sync::kOfSnapshot : Sync::kOfGroup;
    error = sync_ == Sync::kOfSnapshot ? WriteSnapshot() : WriteGroup();
  }
  if (opened_is_durable_ || (pending_.empty() && !wants_snapshot_)) {
    dirty_ = false;
    ++started_;
  }
  if (error == Error::kNone) error = storage_->Sync([this] { Finish(storage_->SyncResult()); });
  if (error != Error::kWouldBlock) Finish(error);
}

bool Journal::OutgrowsBank() const {
  const size_t end = end_ + Padded(std::max(pending_.size(), sizeof(GroupHeader)));
  // A seal must stay a group of its own.
  const bool large = !pending_.empty() && end > options_.compact_at && end / 2 > snapshot_end_;
  return large || end > storage_->Capacity();
}

Error Journal::WriteGroup() {
  const std::string_view padding =
      pending_.empty() ? std::string_view(kZeros, sizeof(kZeros)) : PaddingFor(pending_.size());
  const size_t size = pending_.empty() ? 0 : pending_.size() - sizeof(GroupHeader);
  if (!pending_.Append(padding)) return Error::kOutOfMemory;
  const std::string_view bytes = pending_.view();
  const uint32_t crc = journal::Crc(0, {bytes.data() + sizeof(GroupHeader), Padded(size)});
  const GroupHeader group = HeaderFor(size, end_, crc, seed_);
  std::memcpy(const_cast<char*>(bytes.data()), &group, sizeof(group));  // NOLINT(*-const-cast)
  const Error error = storage_->Write(bank_, end_, bytes);
  end_ += bytes.size();
  if (pending_.capacity() > 8 * journal::ChunkFor(*storage_)) {
    pending_.Release();
  } else {
    pending_.Clear();
  }
  return error;
}

Error Journal::WriteSnapshot() {
  if (const Error error = EraseSpare(); error != Error::kNone) return error;
  spare_erased_ = false;
  const bool creating = generation_ == 0;
  if (!creating) {
    pending_.Release();
    wants_snapshot_ = false;
  }
  char small[journal::kSmallChunk];
  Buffer large(*allocator_);
  const size_t wanted = journal::ChunkFor(*storage_);
  char* room = wanted > sizeof(small) && !creating ? large.Reserve(wanted) : nullptr;
  SnapshotWriter writer(*storage_, bank_ ^ 1, room != nullptr ? std::span(room, wanted) : small);
  if (!creating) owner_->Save(writer);
  BankHeader header{.generation = generation_ + 1, .salt = options_.salt};
  seed_ = header.check = journal::CheckOf(header, 0);
  const Error error = writer.Finish(header);
  // If this fails, another snapshot follows, so the old bank's end and seed are not needed again.
  end_ = snapshot_end_ = writer.end();
  return error;
}

Error Journal::EraseSpare() {
  const Error error = spare_erased_ ? Error::kNone : storage_->Erase(bank_ ^ 1);
  spare_erased_ = error == Error::kNone;
  return error;
}

void Journal::Finish(Error error) {
  const Sync sync = std::exchange(sync_, Sync::kNone);
  if (error != Error::kNone) {
    // Nobody knows what a failed write or sync left behind, so nothing may be added to it.
    Compact();
  } else {
    if (sync == Sync::kOfSnapshot || generation_ == 0) {
      bank_ ^= 1;
      ++generation_;
      spare_erased_ = sync == Sync::kOfOpened && bank_ == 0;  // Bank 0 is the first choice.
    }
    opened_is_durable_ = true;
    durable_ = started_;
    // At once, or damage to the new bank would bring the old state back unnoticed.
    if (sync != Sync::kOfGroup) (void)EraseSpare();
  }
  owner_->OnCommitted(error);
}

}  // namespace dejanet
