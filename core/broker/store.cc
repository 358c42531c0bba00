#include "core/broker/store.h"

#include <chrono>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace dejanet::mqtt {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(1);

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

void BrokerStore::Seal() {
  wants_seal_ = true;
  if (!failing_) (void)alarm_.Set(loop_->now());
}

void BrokerStore::Advance() {
  if (failure_ != Error::kNone) return Fail();
  if (awaited_ && journal_->IsDurable(*awaited_)) {
    awaited_.reset();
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
  journal_->IsDurable(*awaited_) ? OnCommitted(Error::kNone) : journal_->Commit();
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
