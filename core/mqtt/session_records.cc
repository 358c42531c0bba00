#include "dejanet/core/mqtt/session_records.h"

#include <algorithm>
#include <utility>

namespace dejanet::mqtt {
namespace {

constexpr uint32_t kRetainFlag = 4;

// Saturates, short of kNever.
int64_t Sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) sum = b > 0 ? INT64_MAX : INT64_MIN;
  return std::min<int64_t>(sum, INT64_MAX - 1);
}

}  // namespace

uint32_t SessionWriter::NumberOf(const Message& message) {
  if (!latest_ || latest_.topic().data() != message.topic().data()) {
    latest_ = message;
    WriteMessage(0, message);
  }
  return 0;
}

uint64_t SessionWriter::NumberOf(Time deadline) const {
  if (deadline == kNever) return 0;
  return static_cast<uint64_t>(std::max<int64_t>(Sum(Nanos(deadline), wall_offset_.count()), 1));
}

void SessionWriter::WriteMessage(uint32_t number, const Message& message) {
  out_->Append(kMessageRecord, {number},
               {message.topic(), message.payload(), message.properties().bytes()});
}

void SessionWriter::OnQueued(const Outgoing& outgoing) {
  const uint32_t message = NumberOf(outgoing.message);
  const uint32_t flags = static_cast<uint32_t>(outgoing.qos) | (outgoing.retain ? kRetainFlag : 0);
  out_->Append(kQueuedRecord, {session_, message, flags, outgoing.subscription_id,
                               NumberOf(outgoing.expiry), outgoing.tag});
}

void SessionWriter::OnChange(WindowChange change, uint32_t number) {
  out_->Append(static_cast<uint8_t>(change), {session_, number});
}

void SessionWriter::OnHeld(uint32_t packet_id, uint32_t digest) {
  out_->Append(static_cast<uint8_t>(WindowChange::kHeld), {session_, packet_id, digest});
}

Error SessionReader::RestoreMessage(Record record) {
  const uint64_t number = record.Number();
  const std::string_view topic = record.Text();
  const std::string_view payload = record.Text();
  const Properties properties(record.Text());
  if (!record.complete() || number > messages_.size()) return Error::kDamaged;
  if (number == messages_.size() && !messages_.PushBack({})) return Error::kOutOfMemory;
  Message& slot = messages_[static_cast<size_t>(number)];
  slot = {};  // First, for an MCU may have no room for both.
  Result<Message> message = Message::Create(messages_.allocator(), topic, payload, properties);
  slot = std::move(*message);
  return message.error();
}

Error SessionReader::RestoreWindows(Record record, OutboundWindow& outbound,
                                    InboundWindow& inbound) {
  if (record.type() == kQueuedRecord) return RestoreQueued(record, outbound);
  const WindowChange change{record.type()};
  const uint64_t number = record.Number();
  // Format 1 has no digests.
  const bool has_digest = change == WindowChange::kHeld && !record.complete();
  const auto digest = static_cast<uint32_t>(has_digest ? record.Number() : 0);
  if (!record.complete() || number > UINT32_MAX) return Error::kDamaged;
  if (change < WindowChange::kHeld) return outbound.Restore(change, static_cast<uint32_t>(number));
  return inbound.Restore(change, static_cast<uint32_t>(number), digest);
}

Error SessionReader::RestoreQueued(Record record, OutboundWindow& outbound) const {
  Outgoing outgoing{.message = MessageOf(record.Number())};
  const auto flags = static_cast<uint32_t>(record.Number());
  outgoing.qos = static_cast<Qos>(flags & ~kRetainFlag);
  outgoing.retain = (flags & kRetainFlag) != 0;
  outgoing.subscription_id = static_cast<uint32_t>(record.Number());
  outgoing.expiry = DeadlineOf(record.Number());
  outgoing.tag = record.Number();
  const bool has_id = outgoing.qos == Qos::kAtLeastOnce || outgoing.qos == Qos::kExactlyOnce;
  if (!record.complete() || !outgoing.message || !has_id) return Error::kDamaged;
  return outbound.RestoreQueued(std::move(outgoing));
}

Message SessionReader::MessageOf(uint64_t number) const {
  return number < messages_.size() ? messages_[static_cast<size_t>(number)] : Message();
}

Time SessionReader::DeadlineOf(uint64_t number) const {
  if (number == 0) return kNever;
  return Time(Duration(Sum(static_cast<int64_t>(number), -wall_offset_.count())));
}

}  // namespace dejanet::mqtt
