#include "dejanet/harness/report/timeline.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/quote.h"
#include "dejanet/harness/registry.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

using Kind = TimelineEntry::Kind;
using EventKind = TraceEvent::Kind;

constexpr size_t kBytesKept = 96;

std::string BytesText(std::string_view bytes) {
  return Counted(bytes.size(), "byte") + " " + QuoteBytes(bytes);
}

std::string ErrorText(int64_t error) { return std::string(Describe(static_cast<Error>(error))); }

std::unique_ptr<Dissector> DissectorFor(const StreamOpening& opening) {
  for (const DissectorFactory& factory : Registered().dissectors) {
    if (std::unique_ptr<Dissector> dissector = factory(opening)) return dissector;
  }
  return nullptr;
}

bool Mentions(const TimelineEntry& entry, const std::string& words) {
  return entry.kind == Kind::kPacket &&
         absl::StrContains(" " + entry.text + " ", " " + words + " ");
}

// A payload may be megabytes long.
std::string Abridged(std::string_view line) {
  constexpr size_t kLongest = 240;
  return std::string(line.substr(0, kLongest)) + (line.size() > kLongest ? "..." : "");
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
    case EventKind::kReport:
      return Add(event, Kind::kNote, "reports: " + Abridged(event.bytes));
    case EventKind::kCommand:
      return Add(event, Kind::kNote, "is told: " + Abridged(event.bytes));
    case EventKind::kUnknownName:
      return Add(event, Kind::kNote, "finds no node named " + text());
    case EventKind::kConnect:
      streams_[event.stream] = {.port = static_cast<uint16_t>(event.value)};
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
      // A tap that works from keys begins after the first bytes of TLS, which say nothing.
      if (event.initiator) streams_[event.stream].opened = false;
      (event.initiator ? streams_[event.stream].up : streams_[event.stream].down) = {.tapped =
                                                                                         true};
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
  entries_.push_back({events_, now_, kind, event.node, event.peer, event.stream, std::move(text)});
  entries_.back().source = event.kind;
}

void Timeline::AddWritten(const TraceEvent& event) {
  if (event.bytes.empty()) return;
  Stream& stream = streams_[event.stream];
  Direction& direction = event.initiator ? stream.up : stream.down;
  if (direction.tapped != (event.kind == EventKind::kPlainWrite)) return;
  if (!std::exchange(stream.opened, true))
    stream.dissector = DissectorFor({stream.port, event.initiator, event.bytes});
  direction.partial += event.bytes;
  std::string_view rest = direction.partial;
  while (!rest.empty()) {
    std::optional<Dissection> packet = stream.dissector != nullptr
                                           ? stream.dissector->Next(rest, event.initiator)
                                           : Dissection{rest.size(), BytesText(rest)};
    if (!packet) break;
    const size_t size = packet->size;
    DEJANET_CHECK(size > 0 && size <= rest.size());
    Add(event, Kind::kPacket, std::move(packet->text));
    TimelineEntry& entry = entries_.back();
    entry.is_ping = packet->is_ping;
    entry.takes_slot = packet->takes_slot;
    entry.frees_slot = packet->frees_slot;
    entry.more = rest.substr(0, std::min(size, kBytesKept));
    rest.remove_prefix(size);
    direction.described += size;
    direction.unread.push_back({direction.described, forgotten_ + entries_.size() - 1});
    // With a tap at one end only, there is no telling when the other has read it.
    entry.on_stream = stream.up.tapped == stream.down.tapped;
  }
  direction.partial.erase(0, direction.partial.size() - rest.size());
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

std::set<const TimelineEntry*> EntriesBehind(std::span<const TimelineEntry* const> entries,
                                             const Evidence& evidence) {
  std::set<const TimelineEntry*> behind;
  const auto add_latest = [&](int most, const auto& wanted) {
    for (size_t i = entries.size(); i-- > 0 && most > 0;) {
      if (!wanted(*entries[i])) continue;
      behind.insert(entries[i]);
      --most;
    }
  };
  // Enough for an exchange, or for a handshake and the one before it.
  constexpr int kMostOfAKind = 3;
  for (const std::string& clue : evidence.far_clues) {
    add_latest(kMostOfAKind, [&](const TimelineEntry& entry) { return Mentions(entry, clue); });
  }
  const auto is_on_stream = [&](const TimelineEntry& entry) {
    return entry.peer != kNoNode && entry.stream == evidence.stream;
  };
  const auto last = std::find_if(entries.rbegin(), entries.rend(),
                                 [&](const TimelineEntry* entry) { return is_on_stream(*entry); });
  if (last == entries.rend()) return behind;
  const auto is_near = [&](NodeIndex node) {
    return node == (*last)->node || node == (*last)->peer;
  };
  if (evidence.missing.empty()) behind.insert(*last);
  for (const std::string& clue : evidence.near_clues) {
    add_latest(kMostOfAKind, [&](const TimelineEntry& entry) {
      return is_near(entry.node) && is_near(entry.peer) && Mentions(entry, clue);
    });
  }
  add_latest(kMostOfAKind, [&](const TimelineEntry& entry) {
    return entry.kind == Kind::kFault && is_near(entry.node);
  });
  return behind;
}

}  // namespace dejanet
