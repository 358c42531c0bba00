// A session's windows as journal records, for client and broker alike.
//
//   SessionWriter writer(journal, WallOffset(now, wall_now));
//   window.Push(outgoing, writer.For(session));   // A change.
//   window.Save(*writer.For(session));            // Or all of it, for a snapshot.
//
//   SessionReader reader(allocator, WallOffset(now, wall_now));
//   if (record.type() == kMessageRecord) return reader.RestoreMessage(record);
//   if (IsWindowRecord(record.type())) {
//     Session& session = Find(record.Number());
//     return reader.RestoreWindows(record, session.outbound, session.inbound);
//   }
//   ... and after the last record, session.outbound.FinishRestoring().

#ifndef DEJANET_CORE_MQTT_SESSION_RECORDS_H_
#define DEJANET_CORE_MQTT_SESSION_RECORDS_H_

#include <cstdint>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/mqtt/inbound_window.h"
#include "dejanet/core/mqtt/message.h"
#include "dejanet/core/mqtt/outbound_window.h"
#include "dejanet/core/mqtt/window_log.h"

namespace dejanet::mqtt {

// Record types. WindowChange has those that follow kQueuedRecord.
inline constexpr uint8_t kMessageRecord = 1;
inline constexpr uint8_t kQueuedRecord = 2;
inline constexpr uint8_t kFirstClientRecord = 16;
inline constexpr uint8_t kFirstBrokerRecord = 32;
inline constexpr uint8_t kFirstApplicationRecord = 128;

// Such a record's first number is its session's.
constexpr bool IsWindowRecord(uint8_t type) {
  return type >= kQueuedRecord && type <= static_cast<uint8_t>(WindowChange::kForgotten);
}

// Deadlines are stored by the wall clock, since the monotonic one starts afresh with each boot.
constexpr Duration WallOffset(Time now, WallTime wall_now) {
  return wall_now.time_since_epoch() - now.time_since_epoch();
}

// Make one for each call of a state machine, and one for each snapshot.
class SessionWriter : public WindowLog {
 public:
  SessionWriter(RecordSink& out, Duration wall_offset) : out_(&out), wall_offset_(wall_offset) {}
  SessionWriter(const SessionWriter&) = delete;
  SessionWriter& operator=(const SessionWriter&) = delete;
  ~SessionWriter() = default;

  RecordSink& out() const { return *out_; }
  // The changes that follow belong to this session. A client's only one is 0.
  WindowLog* For(uint32_t session) {
    session_ = session;
    return this;
  }

  // Writes the message unless the reader already has it, and gives the number by which the next
  // record may refer to it. This one knows only the latest, which is enough for fanning out. For a
  // snapshot of many sessions, override it to count from 0 and call WriteMessage() once for each.
  virtual uint32_t NumberOf(const Message& message);
  uint64_t NumberOf(Time deadline) const;

  void OnQueued(const Outgoing& outgoing) override;
  void OnChange(WindowChange change, uint32_t number) override;
  void OnHeld(uint32_t packet_id, uint32_t digest) override;

 protected:
  void WriteMessage(uint32_t number, const Message& message);

 private:
  RecordSink* out_;
  Duration wall_offset_;
  Message latest_;
  uint32_t session_ = 0;
};

// Records that make no sense give kDamaged.
class SessionReader {
 public:
  SessionReader(Allocator& allocator, Duration wall_offset)
      : messages_(allocator), wall_offset_(wall_offset) {}

  Error RestoreMessage(Record record);
  // The caller has read the session's number. The windows' limits do not apply.
  Error RestoreWindows(Record record, OutboundWindow& outbound, InboundWindow& inbound);

  // Null if there is none.
  Message MessageOf(uint64_t number) const;
  Time DeadlineOf(uint64_t number) const;

 private:
  Error RestoreQueued(Record record, OutboundWindow& outbound) const;

  Vector<Message> messages_;
  Duration wall_offset_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_SESSION_RECORDS_H_
