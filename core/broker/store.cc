#include "dejanet/core/broker/store.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace dejanet::mqtt {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(1);
constexpr size_t kRoomStep = 64 << 10;
constexpr size_t kBytesPerChange = 64;

// With at least one step to spare.
size_t InSteps(size_t size) { return (size / kRoomStep + 2) * kRoomStep; }

}  // namespace

BrokerStore::~BrokerStore() {
  if (storage_ != nullptr) storage_->Close();
}

absl::Status BrokerStore::Open(const std::string& name) {
  name_ = absl::CHexEscape(name);
  Port& port = loop_->port();
  const Result<Storage*> storage = port.OpenStorage(name);
  if (!storage.ok()) return Refusal(storage.error());
  storage_ = *storage;
  journal_.emplace(*storage_, port.allocator(), static_cast<JournalOwner&>(*this),
                   JournalOptions{.salt = static_cast<uint32_t>(sink_->Entropy())});
  loader_.emplace(*machine_, port.WallNow());
  if (const Error error = journal_->Open(); error != Error::kNone) return Refusal(error);
  loader_->Finish(port.Now(), *sink_);
  loader_.reset();
  if (journal_->found_torn_tail()) {
    sink_->OnLog(LogLevel::kInfo, "the journal's last write was cut short, and is left out");
  }
  return absl::OkStatus();
}

absl::Status BrokerStore::Refusal(Error error) const {
  if (error == Error::kDamaged && !journal_) {
    return absl::DataLossError(absl::StrCat(
        "the journal has lost data: ", name_, ".0 or ", name_,
        ".1 is missing, or shorter than it was. Restore all of its files from one backup, or "
        "remove ",
        name_, ".lengths to go on with what is left, or move its files away to start empty"));
  }
  if (error == Error::kDamaged) {
    return absl::DataLossError(absl::StrCat(
        "the journal ", name_, ".", journal_->bank(), " is damaged at byte ", journal_->size(),
        " and has been left as it is; restore a backup, or move its files away to start empty"));
  }
  if (error == Error::kNewerFormat) {
    return absl::DataLossError(absl::StrCat(
        "the journal ", name_, " was written by a newer dejanet and has been left as it is"));
  }
  return absl::UnavailableError(
      absl::StrCat("cannot open the journal ", name_, ": ", std::string(Describe(error))));
}

// The state takes no more than it does in memory, and about as much as in the journal at most.
size_t BrokerStore::RoomNeededFor(size_t growth) const {
  const size_t state =
      std::min(machine_->bytes() + sink_->Memory().messages, journal_->size() + admitted_) + growth;
  return InSteps(state + state / 4);
}

bool BrokerStore::Reserve(size_t size) {
  return storage_->Reserve(journal_->bank() ^ 1, size) && storage_->Reserve(journal_->bank(), size);
}

bool BrokerStore::HasRoomFor(size_t bytes) {
  const size_t needed = RoomNeededFor(bytes);
  if (Reserve(needed)) {
    admitted_ += bytes + kBytesPerChange;
    // Not for a small request alone, or a disk at its limit would fill the log.
    if (short_of_room_ && Reserve(2 * needed)) {
      short_of_room_ = false;
      sink_->OnLog(LogLevel::kWarning, "the journal's disk has room again");
    }
    return true;
  }
  if (!std::exchange(short_of_room_, true)) {
    sink_->OnLog(
        LogLevel::kWarning,
        absl::StrCat("the disk of the journal ", name_,
                     " is full: what would have to be stored is refused until there is room"));
  }
  // The journal itself may be taking the room, with records that no longer matter.
  if (journal_->size() > needed && Reserve(RoomNeededFor(0))) {
    journal_->Compact();
    Seal();
  }
  return false;
}

void BrokerStore::Commit() {
  // Without room to append, it starts again in the spare bank, for which room is kept.
  if (Reserve(RoomNeededFor(0)) &&
      !storage_->Reserve(journal_->bank(), InSteps(journal_->size() + journal_->backlog()))) {
    journal_->Compact();
  }
  admitted_ = 0;
  journal_->Commit();
}

void BrokerStore::Seal() {
  wants_seal_ = true;
  if (!failing_) (void)alarm_.Set(loop_->now());
}

void BrokerStore::Advance() {
  if (failure_ != Error::kNone) return Fail();
  if (awaited_ && journal_->IsDurable(*awaited_)) {
    awaited_.reset();
    Reserve(RoomNeededFor(0));  // A compaction gives up the old bank's room.
    if (std::exchange(failing_, false)) {
      sink_->OnLog(LogLevel::kWarning, "the journal can be written again");
    }
    machine_->OnCommitted(loop_->now(), *sink_);
    settle_();
  }
  if (!awaited_) {
    if (!machine_->wants_commit()) {
      if (!std::exchange(wants_seal_, false)) return;
      journal_->Seal();
    }
    machine_->BeginCommit();
    awaited_ = journal_->ticket();
  }
  if (journal_->IsDurable(*awaited_)) {
    OnCommitted(Error::kNone);
  } else {
    Commit();
  }
}

void BrokerStore::Fail() {
  const Error error = std::exchange(failure_, Error::kNone);
  awaited_.reset();
  if (!std::exchange(failing_, true)) {
    sink_->OnLog(LogLevel::kWarning, absl::StrCat("cannot write the journal ", name_, ": ",
                                                  std::string(Describe(error)),
                                                  "; clients are turned away until that succeeds"));
  }
  machine_->OnCommitFailed(loop_->now(), *sink_);
  alarm_.Cancel();
  (void)alarm_.Set(After(loop_->now(), kRetryPause));
  settle_();
}

void BrokerStore::Save(RecordSink& out) {
  machine_->Save(out, loop_->port().Now(), loop_->port().WallNow());
}

void BrokerStore::OnCommitted(Error error) {
  // A sync ends inside the port's wait, before the loop reads its clock, so the rest is left to
  // the alarm.
  failure_ = error;
  (void)alarm_.Set(loop_->now());
}

}  // namespace dejanet::mqtt
