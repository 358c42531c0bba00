#include "dejanet/core/client/client_journal.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet::mqtt {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(1);
// More than the records of one message take beyond its own bytes.
constexpr size_t kMessageOverhead = 64;
constexpr size_t kLargestIdleBuffer = 2048;

struct SizeCounter final : RecordSink {
  void Put(std::string_view bytes) override { size += bytes.size(); }

  size_t size = 0;
};

}  // namespace

ClientJournal::ClientJournal(Client& client, JournalOwner* application)
    : client_(&client), application_(application), held_(client.loop_->port().allocator()) {}

ClientJournal::~ClientJournal() {
  if (storage_ != nullptr) storage_->Close();
  if (client_->store_ != this) return;
  client_->store_ = nullptr;
  // It must not go on to make promises that nothing keeps.
  client_->unusable_ = Error::kInvalidArgument;
  if (client_->connection_ != nullptr) client_->connection_->Close();
}

Error ClientJournal::Open(std::string_view name, size_t compact_at) {
  DEJANET_CHECK(storage_ == nullptr &&
                client_->machine_.phase() == ClientMachine::Phase::kStopped &&
                client_->machine_.outbound().empty());
  client_->unusable_ = Load(name, compact_at);
  if (client_->unusable_ != Error::kNone) return client_->unusable_;
  client_->store_ = this;
  return client_->Rearm();
}

Error ClientJournal::Load(std::string_view name, size_t compact_at) {
  Port& port = client_->loop_->port();
  const Result<Storage*> storage = port.OpenStorage(name);
  if (!storage.ok()) return storage.error();
  storage_ = *storage;
  JournalOwner& owner = *this;
  journal_.emplace(*storage_, port.allocator(), owner,
                   JournalOptions{client_->Entropy(), compact_at});
  SessionReader reader(port.allocator(), wall_offset());
  reader_ = &reader;
  const Error error = journal_->Open();
  reader_ = nullptr;
  return error != Error::kNone ? error : client_->machine_.FinishRestoring();
}

Duration ClientJournal::wall_offset() const {
  Port& port = client_->loop_->port();
  return WallOffset(port.Now(), port.WallNow());
}

Error ClientJournal::Restore(Record record) {
  if (record.type() < kFirstApplicationRecord) return client_->machine_.Restore(record, *reader_);
  return application_ != nullptr ? application_->Restore(record) : Error::kUnsupported;
}

void ClientJournal::Save(RecordSink& out) {
  SessionWriter writer(out, wall_offset());
  client_->machine_.Save(writer);
  if (application_ != nullptr) application_->Save(out);
}

void ClientJournal::Append(uint8_t type, std::initializer_list<uint64_t> numbers,
                           std::initializer_list<std::string_view> texts) {
  DEJANET_CHECK(type >= kFirstApplicationRecord && application_ != nullptr);
  journal_->Append(type, numbers, texts);
  client_->Rearm();
}

SessionWriter* ClientJournal::Log() { return &writer_.emplace(*journal_, wall_offset()); }

// Half of a bank stays free for the log, or every commit would have to erase one.
bool ClientJournal::HasRoomFor(size_t bytes) {
  if (storage_->Capacity() == SIZE_MAX) return true;
  SizeCounter state;
  Save(state);
  return state.size + bytes + kMessageOverhead <= storage_->Capacity() / 2;
}

bool ClientJournal::Hold(std::string_view packet) {
  changed_ = true;
  return held_.Append(packet);
}

void ClientJournal::OnTransportClosing(bool flush) {
  draining_ = changed_ = flush;
  if (flush) return;
  held_.Release();
  marked_ = 0;
}

Time ClientJournal::deadline() const {
  const bool may_stop = client_->stop_waits_ && (failing_ || journal_->settled());
  if (changed_ || may_stop) return Time::min();
  return journal_->commit_due() ? retry_at_ : kNever;
}

void ClientJournal::OnTime(Time now) {
  changed_ = false;
  writer_.reset();
  ReleaseDurable();
  retry_at_ = std::min(retry_at_, After(now, kRetryPause));  // The clock may have gone back.
  if (now >= retry_at_) journal_->Commit();
  if (client_->stop_waits_) FinishStopping();
}

void ClientJournal::ReleaseDurable() {
  Connection* connection = client_->connection_;
  // At most two rounds: what waited for the last commit, and what needs no commit.
  while (!held_.empty()) {
    if (marked_ == 0 || ticket_ == journal_->ticket()) {
      marked_ = held_.size();
      ticket_ = journal_->ticket();
    }
    if (!journal_->IsDurable(ticket_)) break;
    if (!client_->SendNow({held_.view().data(), marked_})) connection->Close();
    held_.Consume(std::exchange(marked_, 0));
  }
  if (held_.empty() && held_.capacity() > kLargestIdleBuffer) held_.Release();
  // A disk that keeps failing must not keep the connection from closing.
  if (draining_ && (held_.empty() || failing_)) {
    const bool whole = held_.empty();
    OnTransportClosing(/*flush=*/false);
    client_->CloseNow(whole);
  }
}

void ClientJournal::FinishStopping() {
  if (!failing_ && !journal_->settled()) return;
  if (!failing_ && !std::exchange(sealed_, true)) return journal_->Seal();
  sealed_ = false;
  client_->ReportStop();
}

void ClientJournal::OnCommitted(Error error) {
  failing_ = error != Error::kNone;
  retry_at_ = failing_ ? After(client_->loop_->now(), kRetryPause) : Time::min();
  changed_ = true;
  if (failing_) client_->listener_->OnJournalFailure(error);
  if (application_ != nullptr) application_->OnCommitted(error);
  client_->Rearm();
}

}  // namespace dejanet::mqtt
