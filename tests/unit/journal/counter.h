// A journal's owner whose transactions are two records, so that half of one shows.

#ifndef DEJANET_TESTS_UNIT_JOURNAL_COUNTER_H_
#define DEJANET_TESTS_UNIT_JOURNAL_COUNTER_H_

#include <cstdint>
#include <string>

#include "dejanet/core/journal/journal.h"

namespace dejanet {

struct Counter final : JournalOwner {
  explicit Counter(Storage& storage, JournalOptions options = {}, Allocator& allocator = Heap())
      : journal(storage, allocator, *this, options) {}

  void Increment() {
    left = ++right;
    Save(journal);
  }

  Error Restore(Record record) override {
    (record.type() == 1 ? left : right) = record.Number();
    record.Text();
    return record.complete() ? Error::kNone : Error::kDamaged;
  }
  void Save(RecordSink& out) override {
    out.Append(1, {left}, {padding});
    out.Append(2, {right}, {""});
  }
  void OnCommitted(Error error) override {
    last_error = error;
    if (journal.settled()) confirmed = left;
  }

  Journal journal;
  std::string padding = std::string(70, '\xFF');
  uint64_t left = 0;
  uint64_t right = 0;
  uint64_t confirmed = 0;
  Error last_error = Error::kNone;
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_JOURNAL_COUNTER_H_
