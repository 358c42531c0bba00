#include "dejanet/scenarios/subjects/durable_application.h"

namespace dejanet {
namespace {

constexpr uint8_t kCountRecord = mqtt::kFirstApplicationRecord;
// Small, so that short runs compact too.
constexpr size_t kCompactAt = 2048;

}  // namespace

Error DurableApplication::Open(mqtt::ClientJournal& journal) {
  journal_ = &journal;
  restored_ = 0;
  if (const Error error = journal.Open(kStorage, kCompactAt); error != Error::kNone) return error;
  if (restored_ < applied_ || restored_ - applied_ > pending_.size()) return Error::kDamaged;
  pending_.resize(restored_ - applied_);
  // A power cut could still take these, until the first sync.
  for (Pending& each : pending_) each.ticket = journal.journal().ticket();
  return Error::kNone;
}

void DurableApplication::Commit(const MessageReport& report) {
  journal_->Append(kCountRecord, {applied_ + pending_.size() + 1});
  pending_.push_back(
      {report, std::string(report.message.topic), std::string(report.message.payload),
       std::string(report.message.properties.value_or("")), journal_->journal().ticket()});
}

Error DurableApplication::Restore(Record record) {
  restored_ = record.Number();
  return record.complete() ? Error::kNone : Error::kDamaged;
}

void DurableApplication::Save(RecordSink& out) {
  out.Append(kCountRecord, {applied_ + pending_.size()});
}

void DurableApplication::OnCommitted(Error /*error*/) {
  while (!pending_.empty() && journal_->journal().IsDurable(pending_.front().ticket)) {
    Pending next = std::move(pending_.front());
    pending_.pop_front();
    ++applied_;
    next.report.message.topic = next.topic;
    next.report.message.payload = next.payload;
    if (next.report.message.properties) next.report.message.properties = next.properties;
    apply_(next.report);
  }
}

}  // namespace dejanet
