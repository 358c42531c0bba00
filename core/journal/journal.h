// A checksummed, compacting log of records over a Storage. docs/journal.md has the format.
//
//   Journal journal(storage, allocator, owner, {.salt = random});
//   if (journal.Open() != Error::kNone) Refuse();  // owner.Restore() has had each record.
//   journal.Append(kDebit, {account, 5});
//   journal.Append(kCredit, {other, 5});
//   held.push_back({reply, journal.ticket()});     // To be sent once IsDurable(ticket).
//   journal.Commit();                              // Now or later: owner.OnCommitted().
//
// All that is appended between two calls of Commit() is one transaction: a crash leaves all of it
// or none. So call Commit() only between events, when the owner's state is whole. Transactions that
// gather during one sync share the next.

#ifndef DEJANET_CORE_JOURNAL_JOURNAL_H_
#define DEJANET_CORE_JOURNAL_JOURNAL_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/port/storage.h"

namespace dejanet {

namespace journal {
class BankReader;
}  // namespace journal

class JournalOwner {
 public:
  // During Open(), oldest first. A failure, such as kDamaged for an unknown type, ends it.
  virtual Error Restore(Record record) = 0;
  // Writes the whole present state, which replaces every record appended so far.
  virtual void Save(RecordSink& out) = 0;
  // A commit has ended, perhaps inside Commit(). Unless the journal is settled(), see that Commit()
  // is called again: at once, or after a pause if this one failed. A failure loses nothing, since
  // the next commit saves the whole state.
  virtual void OnCommitted(Error error) = 0;

 protected:
  ~JournalOwner() = default;
};

struct JournalOptions {
  // Random, so that no payload can pass for a part of the journal.
  uint32_t salt = 0;
  // It compacts once it is this large and twice what it was after the last time, or the bank is
  // full.
  size_t compact_at = size_t{1} << 20;
};

class Journal final : public RecordSink {
 public:
  enum class Ticket : uint32_t {};

  // The storage must be closed, or have no sync under way, when the journal is destroyed.
  Journal(Storage& storage, Allocator& allocator, JournalOwner& owner, JournalOptions options = {});
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  // Only reads, with memory for one record at a time. After kDamaged, kNewerFormat or any other
  // failure, discard what was restored. Otherwise Commit() is due, since what was read may not be
  // durable yet.
  Error Open();
  // Where Open() stopped: after kDamaged, the bank and the offset of the fault.
  int bank() const { return bank_; }
  size_t size() const { return end_; }
  // Whether Open() left out a last group that was not whole.
  bool found_torn_tail() const { return torn_; }

  // Starts to make all that has been appended durable, unless a sync is under way.
  void Commit();
  // Before a clean stop: has the next commit add an empty group, so that damage to the last real
  // one cannot pass for a torn tail. Call it when settled().
  void Seal() { dirty_ = true; }
  // Has the next commit save the whole state.
  void Compact();

  // Stands for all that has been appended so far.
  Ticket ticket() const { return Ticket{started_ + (dirty_ ? 1 : 0)}; }
  bool IsDurable(Ticket ticket) const {
    return static_cast<int32_t>(durable_ - static_cast<uint32_t>(ticket)) >= 0;
  }
  bool settled() const { return !dirty_ && sync_ == Sync::kNone; }
  // Whether Commit() would do something.
  bool commit_due() const { return dirty_ && sync_ == Sync::kNone; }
  // Bytes of records that wait in memory for a commit.
  size_t backlog() const { return pending_.size(); }

 private:
  enum class Sync : uint8_t { kNone, kOfOpened, kOfGroup, kOfSnapshot };

  void Put(std::string_view bytes) override;

  Error Load(journal::BankReader& first, journal::BankReader& second);
  Error Replay(journal::BankReader& bank);
  Error ReplayGroup(journal::BankReader& bank, size_t size);

  bool OutgrowsBank() const;
  Error WriteGroup();
  Error WriteSnapshot();
  Error EraseSpare();
  void Finish(Error error);

  Storage* storage_;
  Allocator* allocator_;
  JournalOwner* owner_;
  JournalOptions options_;
  Buffer pending_;  // Room for a group's header, then its records.

  size_t end_ = 0;
  size_t snapshot_end_ = 0;
  uint32_t generation_ = 0;  // Of the bank in use; 0 while there is none.
  uint32_t seed_ = 0;
  uint32_t started_ = 0;  // Commits.
  uint32_t durable_ = 0;
  uint8_t bank_ = 0;
  Sync sync_ = Sync::kNone;
  bool dirty_ = true;
  bool wants_snapshot_ = false;
  bool opened_is_durable_ = false;
  bool spare_erased_ = false;
  bool torn_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_JOURNAL_JOURNAL_H_
