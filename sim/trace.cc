#include "sim/trace.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet {

void Trace::Add(const TraceEvent& event) {
  const uint64_t who = uint64_t{event.node} << 32 | event.stream;
  uint64_t digest =
      Mix(Mix(static_cast<uint64_t>(Nanos(*now_)), who), static_cast<uint64_t>(event.value));
  // What is read was hashed when it was written.
  const bool has_new_bytes = !event.bytes.empty() && event.kind != TraceEvent::Kind::kRead;
  digest +=
      has_new_bytes ? XXH3_64bits(event.bytes.data(), event.bytes.size()) : event.bytes.size();
  hash_ = Mix(hash_ + static_cast<uint64_t>(event.kind), digest);
  ++size_;
  for (TraceObserver* observer : observers_) observer->OnTrace(*now_, event);
}

}  // namespace dejanet
