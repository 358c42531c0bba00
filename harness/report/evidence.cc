#include "dejanet/harness/report/evidence.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"

namespace dejanet {
namespace {

using Kind = TimelineEntry::Kind;

bool Mentions(const TimelineEntry& entry, const std::string& words) {
  return entry.kind == Kind::kPacket &&
         absl::StrContains(" " + entry.text + " ", " " + words + " ");
}

}  // namespace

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
