#include "cli/report/timeline.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/error.h"
#include "core/mqtt/codec.h"
#include "core/mqtt/describe.h"
#include "sim/count_text.h"

namespace dejanet {
namespace {

using Kind = TimelineEntry::Kind;
using EventKind = TraceEvent::Kind;

constexpr char kConnectHeader = 0x10;
constexpr size_t kBytesKept = 96;

std::string BytesText(std::string_view bytes) {
  return Counted(bytes.size(), "byte") + " " + mqtt::Quote(bytes);
}

std::string ErrorText(int64_t error) { return std::string(Describe(static_cast<Error>(error))); }

void NoteWindowUse(const mqtt::Packet& packet, TimelineEntry& entry) {
  if (const auto* publish = std::get_if<mqtt::Publish>(&packet))
    entry.takes_slot = publish->packet_id;
  if (const auto* pubrel = std::get_if<mqtt::Pubrel>(&packet)) entry.takes_slot = pubrel->packet_id;
  if (const auto* puback = std::get_if<mqtt::Puback>(&packet)) entry.frees_slot = puback->packet_id;
  if (const auto* pubcomp = std::get_if<mqtt::Pubcomp>(&packet))
    entry.frees_slot = pubcomp->packet_id;
  const auto* pubrec = std::get_if<mqtt::Pubrec>(&packet);
  if (pubrec != nullptr && mqtt::IsFailure(pubrec->reason)) entry.frees_slot = pubrec->packet_id;
}

}  // namespace

void Timeline::OnTrace(Time now, const TraceEvent& event) {
  now_ = now;
  ++events_;
  const auto text = [&] { return std::string(event.bytes); };
  switch (event.kind) {
    case EventKind::kBoot:
      if (now_ > Time()) Add(event, Kind::kLife, "boots");
      return;
    case EventKind::kCrash:
      return Add(event, Kind::kLife, "is down");
    case EventKind::kHeal:
      return Add(event, Kind::kLife, "all faults heal");
    case EventKind::kStep:
      ++steps_;
      return Add(event, Kind::kStep, absl::StrCat(text(), " #", event.value));
    case EventKind::kFault:
      ++steps_;
      return Add(event, Kind::kFault,
                 absl::StrCat(std::string(InfoOf(static_cast<Fault>(event.value)).name.text()),
                              event.bytes.empty() ? "" : " ", text()));
    case EventKind::kNote:
      return Add(event, Kind::kNote, text());
    case EventKind::kConnect:
      streams_.erase(event.stream);
      return Add(event, Kind::kConnection, absl::StrCat("connects to ", text(), ":", event.value));
    case EventKind::kConnectFailed:
      return Add(event, Kind::kConnection, "cannot connect: " + ErrorText(event.value));
    case EventKind::kAccept:
      return Add(event, Kind::kConnection, "accepts");
    case EventKind::kBroken:
      return Add(event, Kind::kConnection, "finds " + ErrorText(event.value));
    case EventKind::kClose:
      return Add(event, Kind::kConnection, "closes");
    case EventKind::kFinishWriting:
      return Add(event, Kind::kConnection, "ends its stream");
    case EventKind::kDiscard:
      return Add(event, Kind::kConnection,
                 "resets the connection, and loses " + Counted(event.value, "unsent byte"));
    case EventKind::kTapped:
      (event.initiator ? streams_[event.stream].up : streams_[event.stream].down).tapped = true;
      return;
    case EventKind::kWrite:
    case EventKind::kPlainWrite:
      return AddWritten(event);
    case EventKind::kRead:
    case EventKind::kPlainRead:
      return MarkRead(event);
    case EventKind::kSendDatagram:
      return Add(event, Kind::kPacket, "datagram of " + BytesText(event.bytes));
    case EventKind::kReceiveDatagram:
      return Add(event, Kind::kConnection, "receives a datagram of " + BytesText(event.bytes));
    default:  // The fault that caused a stall or a clock step already shows.
      return;
  }
}

void Timeline::Add(const TraceEvent& event, Kind kind, std::string text) {
  if (entries_.size() == kMostEntries) {
    entries_.pop_front();
    ++forgotten_;
  }
  entries_.push_back({events_, now_, kind, event.node, event.peer, std::move(text)});
  entries_.back().source = event.kind;
}

void Timeline::AddWritten(const TraceEvent& event) {
  if (event.bytes.empty()) return;
  Stream& stream = streams_[event.stream];
  Direction& direction = event.initiator ? stream.up : stream.down;
  if (direction.tapped != (event.kind == EventKind::kPlainWrite)) return;
  if (stream.protocol == Stream::Protocol::kUnknown) {
    const bool is_mqtt = event.initiator && event.bytes.front() == kConnectHeader;
    stream.protocol = is_mqtt ? Stream::Protocol::kMqtt : Stream::Protocol::kOther;
  }
  direction.partial += event.bytes;
  std::string_view rest = direction.partial;
  while (!rest.empty()) {
    const size_t size = DescribeNext(event, stream, rest);
    if (size == 0) break;
    entries_.back().more = rest.substr(0, std::min(size, kBytesKept));
    rest.remove_prefix(size);
    direction.described += size;
    direction.unread.push_back({direction.described, forgotten_ + entries_.size() - 1});
    // With a tap at one end only, there is no telling when the other has read it.
    entries_.back().on_stream = stream.up.tapped == stream.down.tapped;
  }
  direction.partial.erase(0, direction.partial.size() - rest.size());
}

// Adds an entry for the front of `bytes` and returns its size, or 0 if it is incomplete.
size_t Timeline::DescribeNext(const TraceEvent& event, Stream& stream, std::string_view bytes) {
  if (stream.protocol == Stream::Protocol::kOther) {
    Add(event, Kind::kPacket, BytesText(bytes));
    return bytes.size();
  }
  const mqtt::Decoded decoded = mqtt::Decode(
      bytes, stream.version, event.initiator ? mqtt::Sender::kClient : mqtt::Sender::kServer);
  if (decoded.fault) {
    Add(event, Kind::kPacket,
        absl::StrCat("malformed (", std::string(decoded.fault.cause), "): ", BytesText(bytes)));
    return bytes.size();
  }
  if (!decoded.complete) return 0;
  if (const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet))
    stream.version = connect->version;
  Add(event, Kind::kPacket, mqtt::Describe(decoded.packet));
  NoteWindowUse(decoded.packet, entries_.back());
  return decoded.size;
}

void Timeline::MarkRead(const TraceEvent& event) {
  Stream& stream = streams_[event.stream];
  Direction& direction = event.initiator ? stream.down : stream.up;
  if (direction.tapped != (event.kind == EventKind::kPlainRead)) return;
  direction.read += event.bytes.size();
  for (; !direction.unread.empty() && direction.unread.front().end <= direction.read;
       direction.unread.pop_front()) {
    const uint64_t entry = direction.unread.front().entry;
    if (entry >= forgotten_) entries_[entry - forgotten_].read_at = now_;
  }
}

}  // namespace dejanet
