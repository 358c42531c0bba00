// A run's trace turned into things that a person would name: whole packets, faults, notes.

#ifndef DEJANET_HARNESS_REPORT_TIMELINE_H_
#define DEJANET_HARNESS_REPORT_TIMELINE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/harness/dissector.h"
#include "dejanet/sim/drivers/run.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

struct TimelineEntry {
  enum class Kind : uint8_t { kLife, kStep, kFault, kNote, kConnection, kPacket };

  uint64_t event = 0;  // Its number in the trace, from 1.
  Time time;
  Kind kind = Kind::kNote;
  NodeIndex node = kNoNode;
  NodeIndex peer = kNoNode;
  uint32_t stream = 0;    // If it has a peer.
  std::string text;       // Raw: it may hold anything that a peer sent.
  Time read_at = kNever;  // For a packet on a stream, when the peer's code had all of it.
  bool on_stream = false;
  bool is_ping = false;
  TraceEvent::Kind source = TraceEvent::Kind::kNote;
  // As in a Dissection.
  uint16_t takes_slot = 0;
  uint16_t frees_slot = 0;
  std::string more;  // A packet's first bytes, or else further lines of text.
};

class Timeline final : public RunObserver {
 public:
  // Older entries make way, so that a long run cannot exhaust memory.
  static constexpr size_t kMostEntries = 2'000'000;

  void OnNode(std::string_view name) override { node_names_.emplace_back(name); }
  void OnTrace(Time now, const TraceEvent& event) override;

  const std::deque<TimelineEntry>& entries() const { return entries_; }
  uint64_t forgotten() const { return forgotten_; }
  const std::vector<std::string>& node_names() const { return node_names_; }
  // Workload actions and faults.
  uint64_t steps() const { return steps_; }

 private:
  struct Unread {
    uint64_t end = 0;    // Its last byte's offset in the stream.
    uint64_t entry = 0;  // Counting forgotten ones.
  };
  struct Direction {
    std::string partial;  // Written bytes that do not yet make a packet.
    uint64_t described = 0;
    uint64_t read = 0;
    std::deque<Unread> unread;
    bool tapped = false;  // Its writer's plaintext shows in place of the bytes on the wire.
  };
  struct Stream {
    uint16_t port = 0;
    bool opened = false;                   // Its first write is past.
    std::shared_ptr<Dissector> dissector;  // Null if no registered protocol is its own.
    Direction up;                          // From the end that connected.
    Direction down;
  };

  void Add(const TraceEvent& event, TimelineEntry::Kind kind, std::string text);
  void AddWritten(const TraceEvent& event);
  void MarkRead(const TraceEvent& event);

  Time now_;
  uint64_t events_ = 0;
  std::deque<TimelineEntry> entries_;
  uint64_t forgotten_ = 0;
  uint64_t steps_ = 0;
  std::vector<std::string> node_names_;
  std::unordered_map<uint32_t, Stream> streams_;
};

// The entries that a finding rests on: the latest packets that each clue points to, how the stream
// ended, and the latest faults of its two nodes. Empty if the monitor gave no clue.
std::set<const TimelineEntry*> EntriesBehind(std::span<const TimelineEntry* const> entries,
                                             const Evidence& evidence);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_TIMELINE_H_
