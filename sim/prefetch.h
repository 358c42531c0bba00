// A large fleet outgrows the processor's cache, and each pointer followed then costs as much as a
// whole event. So whatever works through a queue asks ahead for the memory of those next in line.
//
// An object takes part with `void Prefetch(int hops) const`. It is called with 0, 1, 2 and so on,
// some time apart. Each call reads only what the calls before it asked for, and asks for what lies
// one pointer further on. None of it changes anything but speed.

#ifndef DEJANET_SIM_PREFETCH_H_
#define DEJANET_SIM_PREFETCH_H_

#include <cstddef>

namespace dejanet {

// With fewer nodes than this, the cache holds them all.
inline constexpr size_t kCrowd = 512;

// `start` may be null, or stale.
inline void PrefetchBytes(const void* start, size_t size) {
  constexpr size_t kCacheLine = 64;
  if (start == nullptr || size == 0) return;
  const auto* bytes = static_cast<const char*>(start);
  // Left as a loop: unrolled, it was measured to bring in fewer of the lines.
  for (size_t i = 0; i < size; i += kCacheLine) __builtin_prefetch(bytes + i);
  __builtin_prefetch(bytes + size - 1);
  asm volatile("");  // Or g++ takes its callers to do nothing, and drops them.
}

inline void PrefetchBetween(const void* start, const void* end) {
  PrefetchBytes(start, static_cast<const char*>(end) - static_cast<const char*>(start));
}

template <class T>
void PrefetchObject(const T& object) {
  PrefetchBytes(&object, sizeof(T));
}

}  // namespace dejanet

#endif  // DEJANET_SIM_PREFETCH_H_
