#include "dejanet/sim/trace.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet {
namespace {

[[gnu::noinline]] uint64_t HashLong(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

// With the size bounded, all that is left of XXH3 is a few multiplications.
[[gnu::flatten]] uint64_t Hash(std::string_view bytes) {
  return bytes.size() > 128 ? HashLong(bytes) : XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

void Trace::Add(const TraceEvent& event) {
  const uint64_t who = uint64_t{event.node} << 32 | event.stream;
  uint64_t digest =
      Mix(Mix(static_cast<uint64_t>(Nanos(*now_)), who), static_cast<uint64_t>(event.value));
  // What is read was hashed when it was written.
  const bool has_new_bytes = !event.bytes.empty() && event.kind != TraceEvent::Kind::kRead;
  digest += has_new_bytes ? Hash(event.bytes) : event.bytes.size();
  hash_ = Mix(hash_ + static_cast<uint64_t>(event.kind), digest);
  ++size_;
  for (TraceObserver* observer : observers_) observer->OnTrace(*now_, event);
}

void Trace::AddNotJudged(NodeIndex node, std::string_view note) {
  constexpr std::string_view kOpening = "not judged: ";
  ++not_judged_;
  CountNotJudged(node, note.substr(note.starts_with(kOpening) ? kOpening.size() : 0));
  Add({.kind = TraceEvent::Kind::kNote, .node = node, .bytes = note});
}

void Trace::CountNotJudged(NodeIndex node, std::string_view reason) {
  ++reasons_not_judged_[{node, std::string(reason)}];
}

}  // namespace dejanet
